"""The tile servers that pathal is measured against, on the same uvicorn, with no sign-in.

python -m benchmarks._tile_peers KIND PORT [SLIDE…]
"""

import gc
import sys
import threading
from collections.abc import Callable
from functools import cache
from io import BytesIO
from pathlib import Path

import uvicorn
from cachetools import cached
from openslide import OpenSlide, OpenSlideCache
from openslide.deepzoom import DeepZoomGenerator
from PIL import Image, ImageCms
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from pathal.core.garbage import collect_garbage_seldom
from pathal.sources.imaging.colour import srgb_transform
from pathal.sources.imaging.scanner import SHARED_CACHE_BYTES
from pathal.sources.imaging.tiles import Pyramid, TileServer

# With subsampled colour, as OpenSlide's example server. pathal's are 80 or 90, and not subsampled.
QUALITY = 75

Transform = ImageCms.ImageCmsTransform


class DeepZoom(TileServer):
    def __init__(self, tile_px: int) -> None:
        super().__init__()
        self._opened = cached({}, condition=threading.Condition())(self._open_once)
        self._tile_px = tile_px

    def _open_once(self, path: Path) -> tuple[OpenSlide, DeepZoomGenerator, Transform | None]:
        slide = OpenSlide(path)
        slide.set_cache(OpenSlideCache(SHARED_CACHE_BYTES))
        to_srgb = srgb_transform(slide.color_profile.tobytes() if slide.color_profile else None)
        return slide, DeepZoomGenerator(slide, self._tile_px, overlap=0), to_srgb

    def pyramid(self, path: Path) -> Pyramid:
        levels = self._opened(path)[1].level_dimensions
        width, height = levels[-1]
        return Pyramid(
            width=width, height=height, tile_size=self._tile_px, max_level=len(levels) - 1
        )

    def tile(self, path: Path, level: int, column: int, row: int) -> bytes:
        _, generator, to_srgb = self._opened(path)
        return _as_jpeg(generator.get_tile(level, (column, row)), to_srgb)

    def thumbnail(self, path: Path, max_side_px: int) -> bytes:
        slide, _, to_srgb = self._opened(path)
        return _as_jpeg(slide.get_thumbnail((max_side_px, max_side_px)), to_srgb)


def _as_jpeg(image: Image.Image, to_srgb: Transform | None) -> bytes:
    if to_srgb:  # As OpenSlide's example server does.
        to_srgb.apply_in_place(image)
    image.save(buffer := BytesIO(), "JPEG", quality=QUALITY, icc_profile=None)
    return buffer.getvalue()


class LargeImage(TileServer):
    def __init__(self, source: str) -> None:
        import large_image

        super().__init__()
        large_image.tilesource.loadTileSources()
        opener = large_image.tilesource.AvailableTileSources[source]
        self._source = cache(lambda path: opener(path, encoding="JPEG", jpegQuality=QUALITY))

    def pyramid(self, path: Path) -> Pyramid:
        source = self._source(path)
        max_level = (max(source.sizeX, source.sizeY) - 1).bit_length()
        return Pyramid(
            width=source.sizeX, height=source.sizeY, tile_size=source.tileWidth, max_level=max_level
        )

    def tile(self, path: Path, level: int, column: int, row: int) -> bytes:
        source = self._source(path)
        own_level = level - self.pyramid(path).max_level + source.levels - 1
        return bytes(source.getTile(column, row, own_level))


PEERS: dict[str, Callable[[], TileServer]] = {
    "deepzoom-256": lambda: DeepZoom(256),
    "deepzoom-512": lambda: DeepZoom(512),
    "large-image-openslide": lambda: LargeImage("openslide"),
    "large-image-tiff": lambda: LargeImage("tiff"),
}


def tile_app(tiles: TileServer, paths: list[Path]) -> ASGIApp:
    """A slide goes by its place in the list."""

    def pyramid(request: Request) -> Response:
        return JSONResponse(tiles.pyramid(paths[request.path_params["slide"]]).model_dump())

    def tile(request: Request) -> Response:
        slide, *place = request.path_params.values()
        return Response(tiles.tile(paths[slide], *place), media_type="image/jpeg")

    return Starlette(
        routes=[
            Route("/{slide:int}/pyramid", pyramid),
            Route("/{slide:int}/tiles/{level:int}/{column:int}_{row:int}.jpg", tile),
        ]
    )


def workstation(tiles: TileServer) -> ASGIApp:
    """pathal's own pages and queue, which fetch the next slide ahead, with a peer's tiles."""
    from pathal.api.app import create_app
    from pathal.platform.database import Database

    app = create_app(Database.open())
    app.state.tiles = tiles
    return app


if __name__ == "__main__":
    kind, port, *slides = sys.argv[1:]
    peer = PEERS[kind]()
    app = tile_app(peer, list(map(Path, slides))) if slides else workstation(peer)
    collect_garbage_seldom()  # These two as `pathal serve` does.
    gc.freeze()
    uvicorn.run(app, port=int(port), log_level="warning", access_log=False)
