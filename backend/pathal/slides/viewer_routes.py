"""Pixels, and nothing else from the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import FileResponse

from pathal.audit import service as audit
from pathal.errors import NotFoundError, PathalError
from pathal.imaging.slide import UnreadableSlideError
from pathal.imaging.tiles import MAX_THUMBNAIL_PX, TileServer
from pathal.slides.schemas import ViewerPyramid
from pathal.slides.service import notice_change
from pathal.web.access import AdministeredSlide, Db, SlideAccess, VisibleSlide

router = APIRouter(prefix="/slides/{slide_id}", tags=["viewer"])

_JPEG: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/jpeg": {}}}},
}


async def _tile_server(request: Request) -> TileServer:
    tiles: TileServer = request.app.state.tiles
    return tiles


Tiles = Annotated[TileServer, Depends(_tile_server)]


@contextmanager
def _reading(access: SlideAccess) -> Iterator[Path]:
    """A decoder's message can quote the file, so only admins get it."""
    try:
        # A file that never opened in the child process may crash this one.
        if access.slide.width is None:
            raise UnreadableSlideError(access.slide.problem or "It has not been checked yet.")
        yield access.slide.location
    except UnreadableSlideError as error:
        if access.member.is_admin:
            raise
        raise PathalError("This slide's file cannot be read. Tell an admin.") from error


def _jpeg(content: bytes) -> Response:
    return Response(
        content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"}
    )


@router.get("/pyramid")
def get_pyramid(session: Db, access: VisibleSlide, tiles: Tiles) -> ViewerPyramid:
    """Viewers call this once for each slide, and that is logged as a view."""
    slide = access.slide
    with _reading(access) as path:
        pyramid = tiles.pyramid(path)
    notice_change(session, slide)
    audit.record(session, access.member.user, "slide.viewed", slide.project, slide.id)
    return ViewerPyramid(**dict(pyramid), mpp=slide.mpp)


@router.get("/tiles/{level}/{column}_{row}.jpg", **_JPEG)
def get_tile(access: VisibleSlide, tiles: Tiles, level: int, column: int, row: int) -> Response:
    with _reading(access) as path:
        return _jpeg(tiles.tile(path, level, column, row))


@router.get("/thumbnail", **_JPEG)
def get_thumbnail(
    access: VisibleSlide,
    tiles: Tiles,
    size: Annotated[int, Query(ge=16, le=MAX_THUMBNAIL_PX)] = 256,
) -> Response:
    with _reading(access) as path:
        return _jpeg(tiles.thumbnail(path, size))


@router.get("/picture", **_JPEG)
def get_picture(session: Db, access: AdministeredSlide) -> Response:
    """The tissue mask and the chosen patches."""
    name = access.slide.picture
    if name is None or not (path := session.settings.features_folder / name).exists():
        raise NotFoundError("This slide has no picture of its patches.")
    return FileResponse(path, media_type="image/jpeg")
