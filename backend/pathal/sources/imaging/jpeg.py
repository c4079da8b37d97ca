"""What a JPEG stream says about itself before its pixels."""

START, END = b"\xff\xd8", b"\xff\xd9"

_SCAN, _JFIF, _ADOBE = 0xDA, 0xE0, 0xEE
_FRAMES = (0xC0, 0xC1, 0xC2)
_METADATA = frozenset([*range(0xE0, 0xF0), 0xFE])


def without_metadata(stream: bytes) -> bytes | None:
    """What follows the start marker, less comments and application data. None if it is broken."""
    if not (stream.startswith(START) and stream.endswith(END)):
        return None
    kept, position = [], len(START)
    for segment in _segments(stream):
        position += len(segment)
        if segment[1] not in _METADATA:
            kept.append(segment)
    intact = stream[position : position + 2] in (END, bytes([0xFF, _SCAN]))
    return b"".join([*kept, stream[position:]]) if intact else None


def with_height(header: bytes, height: int) -> bytes:
    frame = next((segment for segment in _segments(header) if segment[1] in _FRAMES), None)
    if frame is None:
        raise ValueError("The JPEG header gives no size.")
    return header.replace(frame, frame[:5] + height.to_bytes(2) + frame[7:], 1)


def is_subsampled(stream: bytes) -> bool:
    return len(set(_components(stream)[1::3])) > 1


def declares_ycbcr(stream: bytes) -> bool | None:
    """False if the stream says that it is RGB, and None if it says nothing, as Aperio's do."""
    by_marker = {segment[1]: segment for segment in _segments(stream)}
    if (adobe := by_marker.get(_ADOBE, b""))[4:9] == b"Adobe":
        return adobe[15:16] != b"\0"
    if _components(stream)[::3] == b"RGB":
        return False
    return by_marker.get(_JFIF, b"")[4:8] == b"JFIF" or None


def _components(stream: bytes) -> bytes:
    """Three bytes for each: its name, its sampling and its quantisation table."""
    return next((segment[10:] for segment in _segments(stream) if segment[1] in _FRAMES), b"")


def _segments(stream: bytes) -> list[bytes]:
    """Those before the scan, each with its marker, as far as they are intact."""
    segments, position = [], len(START)
    while position < len(stream) - len(END) and stream[position] == 0xFF:
        if stream[position + 1] == _SCAN:
            break
        after = position + 2 + int.from_bytes(stream[position + 2 : position + 4])
        segments.append(stream[position:after])
        position = after
    return segments
