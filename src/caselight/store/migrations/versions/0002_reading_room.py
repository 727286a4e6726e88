"""Visits, signed reports, accounts and the access log."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_ERASING = "EXISTS (SELECT 1 FROM settings WHERE name = 'erasing')"
_SAME_REPORT = "uid = NEW.uid OR (visit_id = NEW.visit_id AND version = NEW.version)"


def upgrade() -> None:
    _create_worklist()
    _create_reports()
    _create_accounts()
    _create_access_log()


def _create_worklist() -> None:
    op.create_table(
        "visits",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("patient", sa.Text, index=True),
        sa.Column("name", sa.Text),
        sa.Column("birth_date", sa.Date),
        sa.Column("date", sa.Date, index=True),
        sa.Column("age", sa.Integer),
        sa.Column("sex", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("urgency", sa.Float, nullable=False),
        sa.Column("queued_at", sa.Text, nullable=False),
        sa.Column("changed_at", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("edited_revision", sa.Integer, nullable=False),
        sa.Column("edited_by", sa.Text),
        sa.Column("reason", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("most_urgent", "visits", ["state", sa.text("urgency DESC"), "id", "patient"])
    op.create_index("latest", "visits", ["state", "changed_at"])
    op.create_table(
        "visit_images",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "visit_id",
            sa.Integer,
            sa.ForeignKey("visits.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("image", sa.Text, nullable=False, index=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("eye", sa.Text),
        sa.Column("keywords", sa.JSON, nullable=False),
        sa.Column("chosen", sa.Boolean, nullable=False),
        sa.Column("chosen_grade", sa.Text),
        sa.Column("written", sa.Text),
        sa.Column("due", sa.Boolean, nullable=False, index=True),
        sa.Column("case", sa.Integer, sa.ForeignKey("cases.id", ondelete="SET NULL"), index=True),
        sa.Column("model", sa.Integer),
        sa.Column("grade_changed", sa.Boolean),
        sa.Column("text_changed", sa.Boolean),
        sa.Column("reading", sa.JSON),
        sa.Column("drafted", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("agreement", "visit_images", ["model", "grade_changed", "text_changed"])
    op.create_table(
        "left_out",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("at", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("where", sa.Text, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )


def _create_reports() -> None:
    op.create_table(
        "reports",
        sa.Column("uid", sa.Text, primary_key=True),
        sa.Column("visit_id", sa.Integer, sa.ForeignKey("visits.id"), nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("patient", sa.Text, nullable=False, index=True),
        sa.Column("signed_at", sa.Text, nullable=False, index=True),
        sa.Column("content", sa.JSON, nullable=False),
        sa.UniqueConstraint("visit_id", "version"),
    )
    message = "A signed report never changes"
    _forbid("reports", "UPDATE", "1", message)
    _forbid("reports", "DELETE", f"NOT {_ERASING}", message)
    # INSERT OR REPLACE deletes a row without firing the trigger above.
    _forbid("reports", "INSERT", f"EXISTS (SELECT 1 FROM reports WHERE {_SAME_REPORT})", message)


def _create_accounts() -> None:
    op.create_table(
        "accounts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("disabled", sa.Boolean, nullable=False),
        sa.Column("password_hash", sa.Text, nullable=False),
    )
    op.create_table(
        "sign_ins",
        sa.Column("token_hash", sa.Text, primary_key=True),
        sa.Column("account_id", sa.Integer, sa.ForeignKey("accounts.id"), nullable=False),
        sa.Column("last_active", sa.Float, nullable=False),
    )


def _create_access_log() -> None:
    op.create_table(
        "access_log",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("at", sa.Text, nullable=False),
        sa.Column("by", sa.Text, nullable=False, index=True),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False, index=True),
        sqlite_autoincrement=True,
    )
    message = "The access log only grows"
    _forbid("access_log", "UPDATE", "1", message)
    _forbid("access_log", "DELETE", "1", message)
    _forbid("access_log", "INSERT", "EXISTS (SELECT 1 FROM access_log WHERE id = NEW.id)", message)


def _forbid(table: str, statement: str, condition: str, message: str) -> None:
    op.execute(
        f"CREATE TRIGGER guard_{table}_{statement.lower()} BEFORE {statement} ON {table} "
        f"WHEN {condition} BEGIN SELECT RAISE(ABORT, '{message}'); END"
    )
