"""What an admin paints over a slide where its tissue was found wrongly."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MAX_STROKES = 500
MAX_POINTS = 5000
# Ten times the side of the largest scans, in pixels.
Pixel = Annotated[float, Field(ge=-1e7, le=1e7)]


class Stroke(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    adds: bool = Field(description="True makes it tissue, and false leaves it out.")
    points_level0: tuple[tuple[Pixel, Pixel], ...] = Field(
        min_length=1,
        max_length=MAX_POINTS,
        description="Each is x and y, in the viewer's full-resolution pixels.",
    )
    width_level0: Pixel = Field(
        ge=0, description="Of a round brush. With 0, the points outline a filled polygon."
    )


# In the order of painting: a later stroke covers an earlier one.
Correction = Annotated[tuple[Stroke, ...], Field(max_length=MAX_STROKES)]
