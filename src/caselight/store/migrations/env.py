"""Alembic's entry point. The caller holds the transaction, so an upgrade is all or nothing."""

from alembic import context

context.configure(transactional_ddl=True, **context.config.attributes)
context.run_migrations()
