"""The settings that decide a slide's features."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pathal.core.encoders.presets import DEFAULT_ENCODER, PRESETS, find_preset

_DEFAULT = PRESETS[DEFAULT_ENCODER]


class EncodingSpec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    encoder: str = Field(
        DEFAULT_ENCODER,
        min_length=1,
        max_length=1000,
        description="A preset, a timm model's name, a Hugging Face id or an absolute folder.",
    )
    patch_mpp: float = Field(
        _DEFAULT.patch_mpp,
        ge=0.1,
        le=32,
        description="Microns per pixel of a patch. Left out, a preset's own scale is used. "
        "Any other Hugging Face id or folder needs it.",
    )
    patch_size_px: int = Field(
        _DEFAULT.patch_size_px,
        ge=64,
        le=1024,
        description="The side of a patch. Left out, a preset's own size is used.",
    )
    max_patches: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="Keep only this many patches of a slide, the bluest; null keeps all tissue.",
    )
    overlap: float = Field(
        0.0, ge=0, le=0.75, description="The share of its side that a patch shares with the next."
    )
    drop_ink: bool = Field(True, description="Keep patches clear of pen ink.")

    @model_validator(mode="before")
    @classmethod
    def _take_scale_from_preset(cls, given: Any) -> Any:
        if isinstance(given, dict) and (preset := find_preset(str(given.get("encoder")))):
            return preset.model_dump(include={"patch_mpp", "patch_size_px"}) | given
        return given

    @property
    def patch_size_um(self) -> float:
        return self.patch_mpp * self.patch_size_px
