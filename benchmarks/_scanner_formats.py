"""Square synthetic slides in DICOM and MIRAX, with only what OpenSlide needs to read them."""

from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks._giant_slides import DOWNSAMPLES, MPP, Layout, encoded_tiles
from tests.sources.imaging.synthetic_files import add_jpeg_frames, dicom_level

_TILES = Layout(256)


def write_dicom(folder: Path, tissue: Image.Image, side: int) -> Path:
    folder.mkdir()
    for step in DOWNSAMPLES:
        size = side // step, side // step
        file = dicom_level("1.2.3", size, MPP * step)
        add_jpeg_frames(file, list(encoded_tiles(tissue.reduce(step), size, _TILES)), 256)
        file.save_as(folder / f"{step}.dcm", enforce_file_format=True)
    return folder / "1.dcm"


def write_mirax(path: Path, tissue: Image.Image, side: int) -> Path:
    """Each level halves the one before. Unlike a scanner's, its camera images do not overlap."""
    (folder := path.with_suffix("")).mkdir()
    tissue.reduce(64).save(path, "JPEG")
    across = side // _TILES.tile_px
    levels = range(across.bit_length())
    sections = [
        f"[GENERAL]\nSLIDE_ID=slide\nSLIDE_VERSION=01.03\nOBJECTIVE_MAGNIFICATION=20\n"
        f"IMAGENUMBER_X={across}\nIMAGENUMBER_Y={across}\n"
        "[DATAFILE]\nFILE_COUNT=1\nFILE_0=Data0000.dat\n"
        "[HIERARCHICAL]\nINDEXFILE=Index.dat\nHIER_COUNT=1\nHIER_0_NAME=Slide zoom level\n"
        "NONHIER_COUNT=1\nNONHIER_0_NAME=Other\nNONHIER_0_COUNT=1\nNONHIER_0_VAL_0=Other\n"
        f"HIER_0_COUNT={len(levels)}\n",
        *(f"HIER_0_VAL_{level}_SECTION=LEVEL_{level}\n" for level in levels),
        *(
            f"[LEVEL_{level}]\nIMAGE_CONCAT_FACTOR={min(level, 1)}\nOVERLAP_X=0\nOVERLAP_Y=0\n"
            f"IMAGE_FORMAT=JPEG\nIMAGE_FILL_COLOR_BGR={0xFFFFFF}\n"
            f"DIGITIZER_WIDTH={_TILES.tile_px}\nDIGITIZER_HEIGHT={_TILES.tile_px}\n"
            f"MICROMETER_PER_PIXEL_X={MPP * 2**level}\nMICROMETER_PER_PIXEL_Y={MPP * 2**level}\n"
            for level in levels
        ),
    ]
    (folder / "Slidedat.ini").write_text("".join(sections))
    # The index has a pointer for each level: to an empty page, which leads to the page of tiles.
    header = b"01.02slide"
    table = len(header) + 8
    pointers, pages = [], list[int]()
    with (folder / "Data0000.dat").open("wb") as data:
        for step in (2**level for level in levels):
            pointers.append(table + 4 * (len(levels) + len(pages)))
            pages += [0, pointers[-1] + 8, (across // step) ** 2, 0]
            tiles = encoded_tiles(tissue.reduce(step), (side // step, side // step), _TILES)
            places = product(range(0, across, step), repeat=2)
            for (row, column), tile in zip(places, tiles, strict=True):
                pages += [row * across + column, data.tell(), data.write(tile), 0]
    (folder / "Index.dat").write_bytes(
        header + np.array([table, 0, *pointers, *pages], "<i4").tobytes()
    )
    return path
