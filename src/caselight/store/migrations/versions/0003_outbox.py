"""What became of each report on its way to the PACS."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "outbox",
        sa.Column(
            "report", sa.Text, sa.ForeignKey("reports.uid", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("at", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
    )
