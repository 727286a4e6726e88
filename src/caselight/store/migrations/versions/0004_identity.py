"""Patients' issuers, DICOM instances, and each report's own scale."""

import re
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in ("cases", "visits"):
        op.add_column(table, sa.Column("issuer", sa.Text))
        op.create_index(f"ix_{table}_birth_date", table, ["birth_date"])
    for table in ("cases", "visit_images"):
        op.add_column(table, sa.Column("instance", sa.Text))
        op.add_column(table, sa.Column("frame", sa.Integer))
        op.create_index(f"ix_{table}_instance", table, ["instance"])
    op.add_column("left_out", sa.Column("patient", sa.Text))
    _keep_scales()
    _read_headers()


def _keep_scales() -> None:
    # Earlier reports take the scale that they were last exported with.
    op.add_column("reports", sa.Column("scale", sa.JSON))
    op.execute("DROP TRIGGER guard_reports_update")
    op.execute("UPDATE reports SET scale = (SELECT value FROM settings WHERE name = 'scale')")
    op.execute(
        "CREATE TRIGGER guard_reports_update BEFORE UPDATE ON reports "
        "WHEN NOT EXISTS (SELECT 1 FROM settings WHERE name = 'erasing') "
        "BEGIN SELECT RAISE(ABORT, 'A signed report never changes'); END"
    )


def _read_headers() -> None:
    db = op.get_bind()
    images = op.get_context().opts["library"] / "images"
    for table, owners, owner in (("cases", "cases", "id"), ("visit_images", "visits", "visit_id")):
        rows = db.exec_driver_sql(f"SELECT id, {owner}, image, source FROM {table}").all()
        for row_id, owner_id, image, source in rows:
            if not (header := _header(images / image[:2] / image)):
                continue
            uid, patient, issuer = header
            frame = re.search(r" frame (\d+)$", source)
            db.exec_driver_sql(
                f"UPDATE {table} SET instance = ?, frame = ? WHERE id = ?",
                (uid, frame and int(frame[1]), row_id),
            )
            db.exec_driver_sql(
                f"UPDATE {owners} SET issuer = coalesce(issuer, ?) WHERE id = ? AND patient = ?",
                (issuer, owner_id, patient),
            )


def _header(file: Path) -> list[str | None] | None:
    from pydicom import dcmread

    names = ["SOPInstanceUID", "PatientID", "IssuerOfPatientID"]
    with suppress(Exception):  # no DICOM file, or a damaged one, which `info --verify` names
        header = dcmread(file, stop_before_pixels=True, specific_tags=names)
        return [str(header.get(name) or "").strip("\0 ") or None for name in names]
    return None
