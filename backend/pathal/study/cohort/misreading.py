"""Whether release 0.1 got a slide's colours, levels or scale wrong, told by opening its file."""

from pathal.sources.imaging.formats import file_signature
from pathal.sources.imaging.opening import open_slide
from pathal.sources.imaging.slide import UnreadableSlideError
from pathal.study.models.slides import Slide


def was_misread(slide: Slide) -> bool | None:
    """Whether a worker should look at it again. None while its file is out of reach."""
    if slide.misread is False:
        return False
    if not file_signature(slide.location):
        return None
    # One that was refused is only tried again in a child process.
    if slide.misread or slide.width is None:
        return True
    try:
        image = open_slide(slide.location)
    except UnreadableSlideError:
        return True
    stored = slide.width, slide.height, slide.mpp
    differs = stored != (image.width, image.height, slide.stated_mpp or image.mpp)
    return differs or image.repaired or not image.has_square_pixels
