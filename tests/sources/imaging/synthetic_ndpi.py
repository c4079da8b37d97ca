"""NDPI files: TIFFs with wider pointers, in which each level is one JPEG."""

import re
import struct
from io import BytesIO
from itertools import accumulate, product

import numpy as np
from PIL import Image

_TEXT, _SHORT, _LONG, _SIGNED, _FLOAT = 2, 3, 4, 9, 11


def write_ndpi(path, tissue, side, stripe_px=2048):
    """The square `tissue`, repeated. `side` is a multiple of 512."""
    with path.open("wb") as file:
        file.write(b"II*\0" + bytes(8))
        pointer_at = 4
        for step in (1, 4, 16, 64):
            parts = _one_jpeg(np.asarray(tissue.reduce(step)), side // step, stripe_px)
            jpeg_at, ends = file.tell(), list(accumulate(map(file.write, parts)))
            starts_at = file.tell()
            file.write(np.array(ends[:-1], "<u4").tobytes())
            tags = {
                256: (_LONG, 1, side // step),
                257: (_LONG, 1, side // step),
                258: (_SHORT, 1, 8),
                259: (_SHORT, 1, 7),  # JPEG
                262: (_SHORT, 1, 6),  # YCbCr
                271: (_TEXT, 2, ord("H")),  # The maker.
                273: (_LONG, 1, jpeg_at),
                277: (_SHORT, 1, 3),
                278: (_LONG, 1, side // step),
                279: (_LONG, 1, ends[-1]),
                65420: (_LONG, 1, 1),  # This is NDPI.
                65421: (_FLOAT, 1, int(np.float32(20 / step).view("<u4"))),  # The objective.
                65424: (_SIGNED, 1, 0),  # The focal plane.
                65426: (_LONG, len(ends) - 1, starts_at),  # Where each stripe begins.
            }
            directory_at = file.tell()
            file.seek(pointer_at)
            file.write(struct.pack("<Q", directory_at))
            file.seek(directory_at)
            file.write(struct.pack("<H", len(tags)))
            file.writelines(struct.pack("<HHII", code, *entry) for code, entry in tags.items())
            pointer_at = file.tell()
            file.write(bytes(8 + 4 * len(tags)))  # The next directory, and the values' high halves.
    return path


def _one_jpeg(period, side, stripe_px):
    """Its header, then each stripe with the marker that ends it."""
    width, height = min(side, stripe_px), 8
    period = np.tile(period, (1, max(1, width // len(period)), 1))
    options = {"quality": 80, "subsampling": 0, "restart_marker_blocks": width // 8}
    Image.fromarray(period).save(buffer := BytesIO(), "JPEG", **options)
    jpeg = buffer.getvalue()
    scan_at, size_at = jpeg.index(b"\xff\xda") + 14, jpeg.index(b"\xff\xc0") + 5
    header = jpeg[:size_at] + struct.pack(">HH", side, side) + jpeg[size_at + 4 : scan_at]
    stripes = re.split(rb"\xff[\xd0-\xd7]", jpeg[scan_at:-2])
    rows, columns = len(period) // height, period.shape[1] // width
    places = product(range(side // height), range(side // width))
    parts = [
        stripes[row % rows * columns + column % columns] + bytes([0xFF, 0xD0 + number % 8])
        for number, (row, column) in enumerate(places)
    ]
    return [header, *parts[:-1], parts[-1][:-1] + b"\xd9"]
