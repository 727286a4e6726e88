"""Cases, their history, settings and models."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "settings", sa.Column("name", sa.Text, primary_key=True), sa.Column("value", sa.JSON)
    )
    op.create_table(
        "cases",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("image", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("patient", sa.Text, index=True),
        sa.Column("name", sa.Text),
        sa.Column("birth_date", sa.Date),
        sa.Column("date", sa.Date),
        sa.Column("eye", sa.Text),
        sa.Column("age", sa.Integer),
        sa.Column("sex", sa.Text),
        sa.Column("keywords", sa.JSON, nullable=False),
        sa.Column("grade", sa.Text, index=True),
        sa.Column("report", sa.Text),
        sa.Column("split", sa.Text),
        sa.Column("retired", sa.Text),
        sa.Column("signed", sa.Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("one_case", "cases", ["image", sa.text("coalesce(patient, '')")], unique=True)
    op.create_table(
        "case_history",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "case_id",
            sa.Integer,
            sa.ForeignKey("cases.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("at", sa.Text, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("field", sa.Text, nullable=False),
        sa.Column("old", sa.JSON),
        sa.Column("new", sa.JSON),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "models",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("trained_at", sa.Text, nullable=False),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("files", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
