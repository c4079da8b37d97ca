"""The tile servers that pathal is measured against, on the same uvicorn, with no sign-in.

python -m benchmarks._tile_peers KIND PORT [SLIDE]
"""

import sys
from collections.abc import Callable
from functools import cache
from io import BytesIO
from pathlib import Path

import uvicorn
from openslide import OpenSlide
from openslide.deepzoom import DeepZoomGenerator
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from pathal.sources.imaging.tiles import Pyramid, TileServer

QUALITY = 75  # The default of OpenSlide's example server. pathal renders at 90.


class DeepZoom(TileServer):
    def __init__(self, tile_px: int) -> None:
        super().__init__()
        self._generator = cache(lambda path: DeepZoomGenerator(OpenSlide(path), tile_px, overlap=0))
        self._tile_px = tile_px

    def pyramid(self, path: Path) -> Pyramid:
        levels = self._generator(path).level_dimensions
        width, height = levels[-1]
        return Pyramid(
            width=width, height=height, tile_size=self._tile_px, max_level=len(levels) - 1
        )

    def tile(self, path: Path, level: int, column: int, row: int) -> bytes:
        buffer = BytesIO()
        self._generator(path).get_tile(level, (column, row)).save(buffer, "JPEG", quality=QUALITY)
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


def tile_app(tiles: TileServer, path: Path) -> ASGIApp:
    def tile(request: Request) -> Response:
        return Response(tiles.tile(path, **request.path_params), media_type="image/jpeg")

    return Starlette(
        routes=[
            Route("/pyramid", lambda _: JSONResponse(tiles.pyramid(path).model_dump())),
            Route("/tiles/{level:int}/{column:int}_{row:int}.jpg", tile),
        ]
    )


def cold_workstation() -> ASGIApp:
    """pathal's own pages and queue, with Deep Zoom's tiles and nothing fetched ahead."""
    from pathal.api.app import create_app
    from pathal.platform.database import Database
    from pathal.study.labelling import queue

    queue.LEASED_AT_ONCE = 1
    app = create_app(Database.open())
    app.state.tiles = DeepZoom(256)
    return app


if __name__ == "__main__":
    kind, port, *slide = sys.argv[1:]
    app = tile_app(PEERS[kind](), Path(slide[0])) if slide else cold_workstation()
    uvicorn.run(app, port=int(port), log_level="warning", access_log=False)
