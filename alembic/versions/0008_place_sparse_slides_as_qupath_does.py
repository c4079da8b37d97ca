"""Count a sparse TIFF from its own corner, and note the slides that may have been misread.

Release 0.1 cropped such a file to its scanned tiles, so all that was placed on it moves by the
crop's offset. Rounds' evidence files stay as they are, and their rows record the offset.
"""

from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import op
from openslide import OpenSlide

revision = "0008"
down_revision = "0007"

_PLAIN_IMAGES = ("bmp", "jpeg", "jpg", "png", "webp")

_slides = sa.table(
    "slides",
    *map(sa.column, ("id", "path", "width", "height", "misread")),
    sa.column("origin", sa.JSON),
    sa.column("patches", sa.JSON),
)
_readings = sa.table(
    "readings", sa.column("id"), sa.column("slide_id"), sa.column("regions", sa.JSON)
)
_round_slides = sa.table("round_slides", sa.column("slide_id"), sa.column("patch_offset", sa.JSON))


def upgrade() -> None:
    op.add_column("round_slides", sa.Column("patch_offset", sa.JSON(none_as_null=True)))
    op.add_column("slides", sa.Column("misread", sa.Boolean))
    path = sa.func.lower(_slides.c.path)
    is_plain = sa.or_(*(path.like(f"%.{suffix}") for suffix in _PLAIN_IMAGES))
    op.execute(_slides.update().where(is_plain).values(misread=sa.false()))

    connection = op.get_bind()
    placed = sa.select(_slides.c.id, _slides.c.path, _slides.c.origin).where(~is_plain)
    for slide_id, name, (right, down) in connection.execute(placed).all():
        if (right or down) and _is_generic_tiff(Path(name)):
            _move(connection, slide_id, right, down)


def _is_generic_tiff(path: Path) -> bool:
    """By its content if it can be reached, else by its name."""
    if vendor := OpenSlide.detect_format(path):
        return vendor == "generic-tiff"
    return path.suffix.lower() in (".btf", ".qptiff", ".svs", ".tif", ".tiff")


def _move(connection: sa.Connection, slide_id: Any, right: int, down: int) -> None:
    of_slide = _slides.c.id == slide_id
    patches = connection.execute(sa.select(_slides.c.patches).where(of_slide)).scalar_one()
    connection.execute(
        _slides.update()
        .where(of_slide)
        .values(
            misread=sa.true(),  # Its picture still shows the crop.
            origin=[0, 0],
            width=_slides.c.width + right,
            height=_slides.c.height + down,
            patches=[[x + right, y + down, side] for x, y, side in patches],
        )
    )
    in_rounds = _round_slides.update().where(_round_slides.c.slide_id == slide_id)
    connection.execute(in_rounds.values(patch_offset=[right, down]))
    readings = sa.select(_readings.c.id, _readings.c.regions)
    for key, regions in connection.execute(readings.where(_readings.c.slide_id == slide_id)).all():
        moved = [
            region | {"points": [[x + right, y + down] for x, y in region["points"]]}
            for region in regions
        ]
        connection.execute(_readings.update().where(_readings.c.id == key).values(regions=moved))
