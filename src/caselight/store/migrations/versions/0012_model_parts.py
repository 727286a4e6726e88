"""A model names its files by their paths under `models/`, so that several can name the same."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.execute(
        "UPDATE models SET files = (SELECT json_group_object(printf('%04d/', number) || key, value)"
        " FROM json_each(files))"
    )
