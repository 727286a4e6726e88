"""What may have reached the PACS, its warnings, removals there, and images passed for research."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("outbox", sa.Column("warning", sa.Text))
    op.add_column("outbox", sa.Column("sends", sa.Integer, nullable=False, server_default="0"))
    op.add_column("outbox", sa.Column("issuer", sa.Text))
    op.execute("UPDATE outbox SET sends = 1")  # nobody noted how far a failed attempt had come
    op.execute(
        "INSERT INTO outbox (report, attempts, at, issuer) SELECT uid, 0, signed_at, issuer "
        "FROM reports JOIN visits ON visits.id = visit_id AND visits.patient = reports.patient "
        "WHERE issuer IS NOT NULL AND json_type(content, '$.record.issuer') IS NULL "
        "ON CONFLICT (report) DO UPDATE SET issuer = excluded.issuer"
    )
    op.create_table(
        "removals",
        sa.Column("report", sa.Text, primary_key=True),
        sa.Column("visit", sa.Integer, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("confirmed_at", sa.Text),
    )
    op.create_table(
        "passed_images",
        sa.Column(
            "case_id", sa.Integer, sa.ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("pixels", sa.Text, nullable=False),
    )
    _mend_scales()


def _mend_scales() -> None:
    """Drops LOINC's codes for a grade "by ophthalmoscopy", and scales adopted after a signing."""
    op.execute("INSERT INTO settings VALUES ('erasing', 'true')")  # opens the reports' trigger
    op.execute(
        "UPDATE settings SET value = json_remove(value, '$.codes.level') WHERE name = 'scale'"
    )
    op.execute("UPDATE reports SET scale = json_remove(scale, '$.codes.level')")
    op.execute(
        "UPDATE reports SET scale = NULL WHERE EXISTS (SELECT 1 FROM json_each(content, '$.parts') "
        "WHERE json_extract(value, '$.grade') NOT IN "
        "(SELECT grades.value FROM json_each(scale, '$.grades') AS grades) "
        "AND json_extract(value, '$.grade') IS NOT NULL)"
    )
    op.execute("DELETE FROM settings WHERE name = 'erasing'")
