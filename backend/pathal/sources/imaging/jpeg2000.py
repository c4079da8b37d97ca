"""Decoding a JPEG 2000 tile at a lower resolution, for a fraction of the work.

imagecodecs has no such option, and Pillow holds Python's lock while it decodes. But the wavelet's
coarse resolutions come first in the stream, so a header that describes only those does the same.
"""

import struct

_START, _SIZE, _CODING, _QUANTISATION, _COMMENT, _TILE = 0x4F, 0x51, 0x52, 0x5C, 0x64, 0x90
_GEOMETRY = struct.Struct(">8I")  # The image's size and corner, then the same for its tiles.
_LAYERS_FIRST, _RESOLUTIONS_FIRST = 0, (1, 2)
_BANDS_A_HALVING = 3


def halved(stream: bytes, times: int) -> bytes:
    """The stream of an image 2**times smaller each way, or the same one if it cannot be had so."""
    segments, position = dict[int, bytes](), 2
    while (head := stream[position : position + 4])[1:2] not in (b"", bytes([_TILE])):
        after = position + 2 + int.from_bytes(head[2:])
        segments[head[1]], position = stream[position + 4 : after], after
    segments.pop(_COMMENT, None)
    # Any other segment, here or in the tile's own header, may count the resolutions too.
    is_plain = stream[:2] == bytes([0xFF, _START]) and stream[position + 12 :][:2] == b"\xff\x93"
    if not is_plain or segments.keys() != {_SIZE, _CODING, _QUANTISATION}:
        return stream
    size, coding, steps = segments[_SIZE], segments[_CODING], segments[_QUANTISATION]
    if len(size) < 2 + _GEOMETRY.size or len(coding) < 10 or not steps:
        return stream
    geometry = _GEOMETRY.unpack_from(size, 2)
    style, order, layers, _, halvings = struct.unpack_from(">BBHBB", coding)
    is_in_order = order in _RESOLUTIONS_FIRST or (order == _LAYERS_FIRST and layers == 1)
    if not is_in_order or halvings < times or any(each % 2**times for each in geometry):
        return stream
    bytes_a_band = (1, 0, 2, 2)[steps[0] & 3]  # Not quantised, derived from one, or listed.
    segments[_SIZE] = size[:2] + _GEOMETRY.pack(*(each >> times for each in geometry)) + size[34:]
    kept = len(coding) - times * (style & 1)  # Each resolution may have a size of precinct.
    segments[_CODING] = coding[:5] + bytes([halvings - times]) + coding[6:kept]
    segments[_QUANTISATION] = steps[: len(steps) - times * _BANDS_A_HALVING * bytes_a_band]
    header = (
        bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body
        for marker, body in segments.items()
    )
    return b"".join([stream[:2], *header, stream[position:]])
