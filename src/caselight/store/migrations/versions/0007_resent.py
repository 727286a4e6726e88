"""What re-sent objects have said, whom a left-out file is of, and erased patients' pseudonyms."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "instance_marks",
        sa.Column("instance", sa.Text, primary_key=True),
        sa.Column("frame", sa.Integer, primary_key=True),
        sa.Column("mark", sa.Text, primary_key=True),
    )
    op.create_table("spent_pseudonyms", sa.Column("pseudonym", sa.Text, primary_key=True))
    for name in ("issuer", "name", "sex"):
        op.add_column("left_out", sa.Column(name, sa.Text))
    op.add_column("left_out", sa.Column("birth_date", sa.Date))
    # Drafts lie with the visit, where `erase` looks for them. These copies are never shown.
    op.execute("UPDATE visit_images SET reading = json_remove(reading, '$.sentences')")
