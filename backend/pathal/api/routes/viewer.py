"""Pixels, and nothing else from the file."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.routing import APIRoute
from PIL import Image
from starlette.convertors import IntegerConvertor, register_url_convertor

from pathal.api.access import AdministeredSlide, Db, VisibleSlide, visible_slide
from pathal.api.viewing import Permit, ViewerPyramid
from pathal.core.errors import NotFoundError
from pathal.core.schemas import Line
from pathal.platform import audit_log
from pathal.sources.imaging.tiles import MAX_THUMBNAIL_PX, TileServer, encode_jpeg
from pathal.study.cohort.checking import notice_change

router = APIRouter(prefix="/slides", tags=["viewer"])

_JPEG: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/jpeg": {}}}},
}
# On a share most of a tile's time is waiting, so there are far more of these than cores.
_TILE_THREADS = ThreadPoolExecutor(48, "tiles")


async def _tile_server(request: Request) -> TileServer:
    tiles: TileServer = request.app.state.tiles
    return tiles


Tiles = Annotated[TileServer, Depends(_tile_server)]


def _jpeg(content: bytes) -> Response:
    return Response(
        content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"}
    )


@router.get("/{slide_id}/pyramid")
def get_pyramid(session: Db, access: VisibleSlide, tiles: Tiles) -> ViewerPyramid:
    """Viewers call this once for each slide, and that is logged as a view."""
    slide = access.slide
    with Permit.of(access.member, access.slide).opened() as path:
        pyramid = tiles.pyramid(path)
    notice_change(session, slide)
    audit_log.record(session, access.member.user, "slide.viewed", slide.project, slide.id)
    return ViewerPyramid(**dict(pyramid), mpp=slide.mpp)


async def get_tile(request: Request, slide_id: UUID, level: int, column: int, row: int) -> Response:
    state, headers = request.app.state, request.headers
    asking = headers.get("authorization"), headers.get("cookie"), slide_id
    permit: Permit | None = state.permits.get(asking)
    if permit is None:
        access = await visible_slide(request, slide_id)
        permit = Permit.of(access.member, access.slide)
        state.permits[asking] = permit
    with permit.opened() as path:
        # To hand a stored tile to a thread and back costs more than all the rest.
        jpeg = state.tiles.tile_at_hand(path, level, column, row)
        in_thread = asyncio.get_running_loop().run_in_executor
        return _jpeg(
            jpeg or await in_thread(_TILE_THREADS, state.tiles.tile, path, level, column, row)
        )


class _PathOnlyRoute(APIRoute):
    """Without FastAPI's dependencies and validation, which cost more than a stored tile does."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            response: Response = await self.endpoint(request, **request.path_params)
            return response

        return handle


class _Index(IntegerConvertor):
    regex = "[0-9]{1,10}"  # `int` fails on thousands of digits.


register_url_convertor("index", _Index())
router.add_api_route(
    "/{slide_id:uuid}/tiles/{level:index}/{column:index}_{row:index}.jpg",
    get_tile,
    route_class_override=_PathOnlyRoute,
    **_JPEG,
)


@router.get("/{slide_id}/thumbnail", **_JPEG)
def get_thumbnail(
    access: VisibleSlide,
    tiles: Tiles,
    size: Annotated[int, Query(ge=16, le=MAX_THUMBNAIL_PX)] = 256,
) -> Response:
    with Permit.of(access.member, access.slide).opened() as path:
        return _jpeg(tiles.thumbnail(path, size))


@router.get("/{slide_id}/picture", **_JPEG)
def get_picture(
    session: Db,
    access: AdministeredSlide,
    size: Annotated[int | None, Query(ge=16, le=MAX_THUMBNAIL_PX)] = None,
    v: Annotated[Line | None, Query(description="Its version, with which it is cached.")] = None,
) -> Response:
    """The tissue, what was left out of it, and the chosen patches."""
    name = access.slide.picture
    if name is None or not (path := session.settings.features_folder / name).exists():
        raise NotFoundError("This slide has no picture of its patches.")
    if size:
        with Image.open(path) as picture:
            picture.thumbnail((size, size), reducing_gap=1)
            content = encode_jpeg(picture)
    else:
        content = path.read_bytes()
    return _jpeg(content) if v == name else Response(content, media_type="image/jpeg")
