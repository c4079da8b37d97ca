"""Small synthetic images, and writers for the formats that labs keep them in."""

import struct
from io import BytesIO

import numpy as np
import pydicom
import tifffile
from PIL import Image, ImageCms, ImageDraw


def tissue(width, height, seed=0, grain_px=3):
    """Pink stroma with purple blotches, fine and coarse."""
    random = np.random.default_rng(seed)

    def blotches(size_px):
        noise = random.random((height // size_px + 2, width // size_px + 2), dtype=np.float32)
        return np.asarray(Image.fromarray(noise).resize((width, height), Image.Resampling.BILINEAR))

    density = 0.7 * blotches(grain_px) + 0.3 * blotches(8 * grain_px)
    return ((240, 180, 210) - density[..., None] * (130, 130, 60)).astype(np.uint8)


def biopsy(size, strokes, width_px, *, glass=(255, 255, 255), seed=0):
    """Tissue along each line of points, on glass."""
    mask = Image.new("L", size)
    for points in strokes:
        ImageDraw.Draw(mask).line(points, 255, width_px, joint="curve")
    slide = Image.new("RGB", size, glass)
    slide.paste(Image.fromarray(tissue(*size, seed)), mask=mask)
    return np.array(slide)


def mean_difference(one, other):
    one, other = np.asarray(one, dtype=float), np.asarray(other, dtype=float)
    assert one.shape == other.shape
    return np.abs(one - other).mean()


def decode(jpeg):
    return Image.open(BytesIO(jpeg))


def stitch(server, path, level):
    pyramid = server.pyramid(path)
    step = pyramid.tile_size * pyramid.downsample(level)
    columns, rows = (range(-(-side // step)) for side in (pyramid.width, pyramid.height))
    return np.vstack(
        [np.hstack([decode(server.tile(path, level, x, y)) for x in columns]) for y in rows]
    )


def save(path, pixels, **options):
    Image.fromarray(pixels).save(path, **options)
    return path


def red_blue_swapping_profile():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


def write_pyramid(path, pixels, *, mpp=4.0, downsamples=(1, 4), **options):
    """Levels are rounded down in size, as scanners do."""
    options = {"tile": (256, 256), "compression": "jpeg", "metadata": None} | options
    with tifffile.TiffWriter(path) as tiff:
        for step in downsamples:
            level = np.asarray(Image.fromarray(pixels).reduce(step))
            level = level[: len(pixels) // step, : pixels.shape[1] // step]
            scale = {"resolution": (1e4 / mpp / step,) * 2, "resolutionunit": 3} if mpp else {}
            tiff.write(level, subfiletype=int(step > 1), **scale, **options)
    return path


def dicom_level(series, size, mpp):
    """All but its pixels."""
    measures, shared, file = pydicom.Dataset(), pydicom.Dataset(), pydicom.Dataset()
    measures.PixelSpacing = [mpp / 1000] * 2
    shared.PixelMeasuresSequence = [measures]
    file.SharedFunctionalGroupsSequence = [shared]
    file.SOPClassUID = pydicom.uid.VLWholeSlideMicroscopyImageStorage
    file.SeriesInstanceUID = series
    file.ImageType = ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"]
    file.DimensionOrganizationType = "TILED_FULL"
    file.TotalPixelMatrixColumns, file.TotalPixelMatrixRows = size
    file.TotalPixelMatrixFocalPlanes = 1
    return file


def write_dicom_series(folder, pixels, names, mpp=4.0):
    """A file for each level, each half the size of the one before, in a single tile."""
    folder.mkdir(parents=True, exist_ok=True)
    series = pydicom.uid.generate_uid()
    for level, name in enumerate(names):
        image = Image.fromarray(pixels).reduce(2**level)
        file = dicom_level(series, image.size, mpp * 2**level)
        file.set_pixel_data(np.asarray(image), "RGB", 8)
        file.NumberOfFrames = 1
        file.save_as(folder / name, enforce_file_format=True)
    return folder / names[0]


def add_jpeg_frames(file, frames, side, **encapsulation):
    file.set_pixel_data(np.zeros((side, side, 3), np.uint8), "RGB", 8)
    file.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
    file.PhotometricInterpretation, file.NumberOfFrames = "YBR_FULL_422", len(frames)
    if encapsulation.pop("extended", False):
        file.PixelData, *tables = pydicom.encaps.encapsulate_extended(frames)
        file.ExtendedOffsetTable, file.ExtendedOffsetTableLengths = tables
    else:
        file.PixelData = pydicom.encaps.encapsulate(frames, **encapsulation)
    file["PixelData"].VR = "OB"


def write_mrxs(path, tiles, *, across=4, mpp=4.0):
    """`tiles` maps (column, row) to square pixels; the rest of the glass was not scanned."""
    folder = path.with_suffix("")
    folder.mkdir(parents=True)
    Image.new("RGB", (8, 8)).save(path, "JPEG")
    side = len(next(iter(tiles.values())))
    (folder / "Slidedat.ini").write_text(
        f"[GENERAL]\nSLIDE_ID=slide\nSLIDE_VERSION=01.03\nOBJECTIVE_MAGNIFICATION=20\n"
        f"IMAGENUMBER_X={across}\nIMAGENUMBER_Y={across}\n"
        "[HIERARCHICAL]\nINDEXFILE=Index.dat\nHIER_COUNT=1\nHIER_0_NAME=Slide zoom level\n"
        "HIER_0_COUNT=1\nHIER_0_VAL_0_SECTION=LEVEL\n"
        "NONHIER_COUNT=1\nNONHIER_0_NAME=Other\nNONHIER_0_COUNT=1\nNONHIER_0_VAL_0=Other\n"
        "[DATAFILE]\nFILE_COUNT=1\nFILE_0=Data0000.dat\n"
        "[LEVEL]\nIMAGE_CONCAT_FACTOR=0\nOVERLAP_X=0\nOVERLAP_Y=0\nIMAGE_FORMAT=PNG\n"
        f"IMAGE_FILL_COLOR_BGR={0xF0F0F0}\nDIGITIZER_WIDTH={side}\nDIGITIZER_HEIGHT={side}\n"
        f"MICROMETER_PER_PIXEL_X={mpp}\nMICROMETER_PER_PIXEL_Y={mpp}\n"
    )
    data, records = BytesIO(), []
    for (column, row), pixels in tiles.items():
        start = data.tell()
        Image.fromarray(pixels).save(data, "PNG")
        records += [row * across + column, start, data.tell() - start, 0]
    (folder / "Data0000.dat").write_bytes(data.getvalue())
    # Pointers lead to the table of levels, to an empty first page and then to the page of tiles.
    header = b"01.02slide"
    table = len(header) + 8
    numbers = [table, 0, table + 4, 0, table + 12, len(tiles), 0, *records]
    (folder / "Index.dat").write_bytes(header + struct.pack(f"<{len(numbers)}i", *numbers))
    return path
