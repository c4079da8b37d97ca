"""Images without tiles, which have to be decoded whole."""

import io
from pathlib import Path

from PIL import Image, ImageOps

from pathal.core.errors import PathalError
from pathal.sources.imaging.colour import srgb_transform, to_rgb
from pathal.sources.imaging.slide import (
    Scale,
    Slide,
    UnreadableSlideError,
    crop_onto_glass,
    too_large_error,
)

MAX_UNTILED_PIXELS = 500 * 10**6
MAX_PICTURE_PIXELS = 64 * 10**6
SMALLEST_LEVEL_PX = 2048
# Named, so that a file's content cannot reach Pillow's rarer decoders.
PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "WEBP")

# Pillow's own limit is lower than an untiled slide; ours is checked before anything is decoded.
Image.MAX_IMAGE_PIXELS = None


class DecodedSlide(Slide):
    """An image in memory, with a pyramid made from it."""

    def __init__(
        self,
        image: Image.Image,
        *,
        icc_profile: bytes | None,
        scale: Scale = (0, 0),
        repaired: bool = False,
    ) -> None:
        ImageOps.exif_transpose(image, in_place=True)
        self._levels = [to_rgb(image)]
        while max(self._levels[-1].size) > SMALLEST_LEVEL_PX:
            self._levels.append(self._levels[-1].reduce(2))
        super().__init__(
            width=image.width,
            height=image.height,
            downsamples=tuple(2**level for level in range(len(self._levels))),
            scale=scale,
            repaired=repaired,
            to_srgb=srgb_transform(icc_profile),
        )

    @property
    def memory_bytes(self) -> int:
        return sum(4 * level.width * level.height for level in self._levels)

    def read_level(self, level: int, box: tuple[int, int, int, int]) -> Image.Image:
        return crop_onto_glass(self._levels[level], box)


def open_plain_image(path: Path) -> DecodedSlide:
    """The dots per inch in these formats are about printing, so the scale is left unknown."""
    with path.open("rb") as file:
        image = Image.open(file, formats=PILLOW_FORMATS)
        check_untiled_size(image.width, image.height)
        # A camera's JPEG may carry a preview as a second frame.
        if getattr(image, "is_animated", False) and image.format != "MPO":
            raise UnreadableSlideError("The image is animated. Save the frame that you want.")
        image.load()
        return DecodedSlide(image, icc_profile=image.info.get("icc_profile"))


def check_untiled_size(width: int, height: int) -> None:
    if width * height > MAX_UNTILED_PIXELS:
        raise too_large_error(MAX_UNTILED_PIXELS)


def as_small_jpeg(picture: bytes, longest_side_px: int) -> bytes:
    """Upright, in sRGB, and with none of the file's tags."""
    try:
        image = Image.open(io.BytesIO(picture), formats=PILLOW_FORMATS)
        if image.width * image.height > MAX_PICTURE_PIXELS:
            raise PathalError(f"A picture has at most {MAX_PICTURE_PIXELS // 10**6} megapixels.")
        slide = DecodedSlide(image, icc_profile=image.info.get("icc_profile"))
    except (OSError, SyntaxError, ValueError) as error:
        raise PathalError("That is not a whole JPEG, PNG, BMP or WebP picture.") from error
    saved = io.BytesIO()
    pixels = slide.thumbnail(longest_side_px)
    pixels.info.clear()
    pixels.save(saved, "JPEG", quality=90, subsampling=0)
    return saved.getvalue()
