"""Writers for the files that scanners and converters get wrong, or that few libraries read."""

import struct
from io import BytesIO

import imagecodecs
import numpy as np
import pydicom
import tifffile
from PIL import Image
from pydicom.encaps import encapsulate

from pathal.sources.imaging.jpeg import START, without_metadata

TILE = 256
# The ends of two pixel formats' identifiers. Zeiss writes and reads only the second.
JPEG_XR_RGB, JPEG_XR_BGR = b"\x76\x8d\xc9\x0d", b"\x76\x8d\xc9\x0c"


def jpeg(pixels, *, holds="ycbcr", marked=True, subsampling=0):
    stream = BytesIO()
    options = {"quality": 95, "subsampling": subsampling, "keep_rgb": holds == "rgb"}
    Image.fromarray(pixels).save(stream, "JPEG", **options)
    return stream.getvalue() if marked else START + without_metadata(stream.getvalue())


def rgb_jpeg_marked_as_ycbcr(pixels):
    stream = BytesIO()
    image = Image.frombytes("YCbCr", pixels.shape[1::-1], pixels.tobytes())
    image.save(stream, "JPEG", quality=95, subsampling=0)
    return stream.getvalue()


def ycbcr_jpeg_2000(pixels):
    samples = np.asarray(Image.fromarray(pixels).convert("YCbCr"))
    return imagecodecs.jpeg2k_encode(samples, codecformat="j2k", mct=False, reversible=True)


def reduced(pixels, step, *, padded=False):
    level = np.asarray(Image.fromarray(pixels).reduce(step))
    return pad(level) if padded else level


def pad(level):
    margins = [(0, -side % TILE) for side in level.shape[:2]]
    return np.pad(level, [*margins, (0, 0)], constant_values=255)


def tiles_of(level):
    rows = np.vsplit(pad(level), -(-len(level) // TILE))
    return [tile.copy() for row in rows for tile in np.hsplit(row, row.shape[1] // TILE)]


def write_tiff(path, pixels, encode, *, tag, downsamples=(1, 4), padded=False, mpp=4.0, **options):
    """Tiles as `encode` makes them, whatever the tag says."""
    options = {"compression": "jpeg", "metadata": None, "tile": (TILE, TILE)} | options
    with tifffile.TiffWriter(path) as tiff:
        for step in downsamples:
            level = reduced(pixels, step, padded=padded)
            scale = {"resolution": (1e4 / mpp / step,) * 2, "resolutionunit": 3} if mpp else {}
            tiles = map(encode, tiles_of(level))
            layout = {"shape": level.shape, "dtype": "u1", "subfiletype": int(step > 1)}
            tiff.write(tiles, **layout, **scale, **options)
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        for page in tiff.pages:
            page.tags["PhotometricInterpretation"].overwrite({"rgb": 2, "ycbcr": 6}[tag])
    return path


def write_dicom(folder, pixels, encode, *, tag, downsamples=(1, 4), padded=False, spacings=None):
    series = pydicom.uid.generate_uid()
    for step, spacing in zip(downsamples, spacings or downsamples, strict=True):
        level = reduced(pixels, step, padded=padded)
        frames = [encode(tile) for tile in tiles_of(level)]
        measures, shared, file = pydicom.Dataset(), pydicom.Dataset(), pydicom.Dataset()
        measures.PixelSpacing = [round(0.004 * spacing, 9)] * 2
        shared.PixelMeasuresSequence = [measures]
        file.SharedFunctionalGroupsSequence = [shared]
        file.SOPClassUID = pydicom.uid.VLWholeSlideMicroscopyImageStorage
        file.SOPInstanceUID, file.SeriesInstanceUID = pydicom.uid.generate_uid(), series
        file.ImageType = ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"]
        file.DimensionOrganizationType = "TILED_FULL"
        file.TotalPixelMatrixRows, file.TotalPixelMatrixColumns = level.shape[:2]
        file.TotalPixelMatrixFocalPlanes = 1
        file.set_pixel_data(np.zeros((TILE, TILE, 3), np.uint8), "RGB", 8)
        file.PhotometricInterpretation = {"rgb": "RGB", "ycbcr": "YBR_FULL_422"}[tag]
        file.NumberOfFrames, file.PixelData = len(frames), encapsulate(frames)
        file["PixelData"].VR = "OB"
        is_jpeg = frames[0].startswith(START)
        syntax = pydicom.uid.JPEGBaseline8Bit if is_jpeg else pydicom.uid.JPEG2000Lossless
        file.file_meta.TransferSyntaxUID = syntax
        file.save_as(folder / f"{step}.dcm", enforce_file_format=True)
    return folder / "1.dcm"


def write_czi(path, pixels, *, downsamples=(1, 2), corner=(-5000, 300), channels=1):
    """JPEG XR blocks at 4 µm a pixel, placed on the stage as a scanner does. White is left out."""

    def segment(name, body):
        room = body + bytes(-len(body) % 32)
        return struct.pack("<16sqq", name, len(room), len(body)) + room

    content, entries = bytearray(32 + 512), []
    pixel_type = 3 if pixels.dtype == np.uint8 else 4
    for channel, step in np.ndindex(channels, max(downsamples) + 1):
        if step not in downsamples:
            continue
        level = reduced(pixels, step) if step > 1 else pixels
        for row, column in np.ndindex(*(-(-side // TILE) for side in level.shape[:2])):
            block = level[row * TILE :, column * TILE :][:TILE, :TILE].copy()
            if (block == 255).all():
                continue
            height, width = block.shape[:2]
            axes = [
                (b"X", corner[0] + column * TILE * step, width * step, width),
                (b"Y", corner[1] + row * TILE * step, height * step, height),
                (b"C", channel, 1, 1),
                (b"S", 0, 1, 1),
                *[(b"M", len(entries), 1, 1)] * (step == 1),
            ]
            entry = struct.pack(
                "<2siqiiB5xi", b"DV", pixel_type, len(content), 0, 4, 2 * (step > 1), len(axes)
            )
            entry += b"".join(struct.pack("<4sii4xi", *axis) for axis in axes)
            entries.append(entry)
            data = bytes(imagecodecs.jpegxr_encode(block)).replace(JPEG_XR_RGB, JPEG_XR_BGR, 1)
            head = (struct.pack("<iiq", 0, 0, len(data)) + entry).ljust(256, b"\0")
            content += segment(b"ZISRAWSUBBLOCK", head + data)
    directory_at = len(content)
    content += segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    scales = "".join(f'<Distance Id="{axis}"><Value>4E-06</Value></Distance>' for axis in "XY")
    xml = f"<ImageDocument><Metadata><Scaling><Items>{scales}</Items></Scaling></Metadata>"
    xml = f"{xml}</ImageDocument>".encode()
    header = struct.pack("<ii8x32xiqq", 1, 0, 0, directory_at, len(content)).ljust(512, b"\0")
    content += segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml)
    content[: 32 + 512] = segment(b"ZISRAWFILE", header)
    path.write_bytes(content)
    return path


def write_newer_bif(path, pixels):
    """Two tiles, whose joint is stated from the right one to the left."""
    area = f'AOIScanned="1" Width="{TILE}" Height="{TILE}" NumRows="1" NumCols="2"'
    joint = 'Direction="LEFT" Tile1="1" Tile2="2" OverlapX="0" OverlapY="0" Confidence="100"'
    stitching = (
        f'<EncodeInfo><SlideStitchInfo><ImageInfo {area} Pos-X="0" Pos-Y="0">'
        f"<TileJointInfo {joint}/></ImageInfo></SlideStitchInfo>"
        '<AoiOrigin><AOI0 OriginX="0" OriginY="0"/></AoiOrigin></EncodeInfo>'
    )
    pages = {"Label_Image": '<Metadata><iScan ScanRes="0.25"/></Metadata>'}
    pages["level=0 mag=40 quality=95"] = stitching
    with tifffile.TiffWriter(path) as tiff:
        for description, xml in pages.items():
            options = {"description": description, "metadata": None, "tile": (TILE, TILE)}
            packet = (700, "B", len(xml), xml.encode())
            tiff.write(pixels[:TILE, : 2 * TILE], extratags=[packet], **options)
    return path
