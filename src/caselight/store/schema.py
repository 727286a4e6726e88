"""The tables of cases, settings and models. The migrations create them."""

import sqlalchemy as sa

metadata = sa.MetaData()

settings = sa.Table(
    "settings",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.JSON),
)

cases = sa.Table(
    "cases",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("image", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("instance", sa.Text, index=True),
    sa.Column("frame", sa.Integer),
    sa.Column("patient", sa.Text, index=True),
    sa.Column("name", sa.Text),
    sa.Column("issuer", sa.Text),
    sa.Column("birth_date", sa.Date, index=True),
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
    sa.Column("other_grades", sa.JSON, nullable=False, server_default="{}"),
    sa.Column("details", sa.JSON, nullable=False, server_default="{}"),
    sa.Column("organ", sa.Text),
    sa.Column("series", sa.Text),
    sa.Index("one_case", "image", sa.text("coalesce(patient, '')"), unique=True),
    sqlite_autoincrement=True,  # models name cases by id, so an erased id is never reused
)

case_history = sa.Table(
    "case_history",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("case_id", sa.ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("field", sa.Text, nullable=False),
    sa.Column("old", sa.JSON),
    sa.Column("new", sa.JSON),
    sqlite_autoincrement=True,  # `CaseWatch` reads on from the last id that it saw
)

models = sa.Table(
    "models",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("trained_at", sa.Text, nullable=False),
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("files", sa.JSON, nullable=False),  # path under models/ to SHA-256
    sqlite_autoincrement=True,
)
