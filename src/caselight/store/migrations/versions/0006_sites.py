"""Several scales and organs for cases, decisions for each site of a visit, and follow-ups."""

import json
from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for table, name, empty in (
        ("cases", "other_grades", "{}"),
        ("cases", "details", "{}"),
        ("visits", "decisions", "{}"),
        ("visits", "readings", "{}"),
        ("visits", "drafted", "[]"),
    ):
        op.add_column(table, sa.Column(name, sa.JSON, nullable=False, server_default=empty))
    op.add_column("cases", sa.Column("organ", sa.Text))
    op.add_column("cases", sa.Column("series", sa.Text))
    op.add_column("visit_images", sa.Column("organ", sa.Text))
    op.add_column("visit_images", sa.Column("printed", sa.Boolean))
    op.add_column("visits", sa.Column("due", sa.Boolean, nullable=False, server_default="1"))
    op.create_index("waiting", "visits", ["state", "due"])
    _move_words()
    op.create_table(
        "follow_ups",
        sa.Column(
            "visit_id", sa.Integer, sa.ForeignKey("visits.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("due", sa.Date, nullable=False, index=True),
        sa.Column("referral", sa.Boolean, nullable=False),
        sa.Column("closed_at", sa.Text),
        sa.Column(
            "met_by", sa.Integer, sa.ForeignKey("visits.id", ondelete="SET NULL"), index=True
        ),
    )


def _move_words() -> None:
    """Makes what was said of each image a site's notes, which count together in one site."""
    db, notes = op.get_bind(), defaultdict(list)
    drafted: dict[int, list[object]] = defaultdict(list)
    columns = "keywords", "chosen", "chosen_grade", "written", "drafted"
    # In a visit that a doctor has begun, a draft that they left standing is among their words.
    op.execute(
        "UPDATE visit_images SET written = json_extract(reading, '$.draft') WHERE written IS NULL "
        "AND visit_id IN (SELECT id FROM visits WHERE edited_revision > 0)"
    )
    query = f"SELECT id, visit_id, {', '.join(columns)} FROM visit_images ORDER BY id"
    for image, visit, keywords, chosen, grade, text, sentences in db.exec_driver_sql(query).all():
        said = {"keywords": json.loads(keywords), "grades": {"grade": grade} if chosen else {}}
        if any(said.values()) or text is not None:
            notes[visit].append({"images": [image], "text": text, **said})
        drafted[visit] += json.loads(sentences)
    for visit in drafted:
        db.exec_driver_sql(
            "UPDATE visits SET decisions = ?, drafted = ? WHERE id = ?",
            (json.dumps({"notes": notes[visit]}), json.dumps(drafted[visit]), visit),
        )
    op.execute("UPDATE visit_images SET reading = json_remove(reading, '$.draft')")
    for name in columns:
        op.execute(f"ALTER TABLE visit_images DROP COLUMN {name}")
