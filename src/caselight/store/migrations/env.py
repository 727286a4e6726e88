"""Alembic's entry point. The caller holds the transaction, so an upgrade is all or nothing."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
