"""Encoders known by a short name, each with what its makers say is needed to run it."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

DEFAULT_ENCODER = "efficientnet-b0"

Colour = tuple[float, float, float]
# stages: mean and standard deviation of every stage of a convolutional network.
# output: the network's own pooled output. class+mean: the class token, then the mean patch token.
Pooling = Literal["stages", "output", "class+mean"]


class Preset(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    description: str
    licence: str
    gated: bool = False  # its makers must grant access before it can be downloaded
    source: str  # a timm model's name, or `hf-hub:` and an id
    architecture: str  # as its config.json has it: timm's name, or transformers' `model_type`
    arguments: dict[str, JsonValue] = {}
    mean: Colour = (0.485, 0.456, 0.406)
    std: Colour = (0.229, 0.224, 0.225)
    pooling: Pooling = "output"
    dimension: int
    patch_mpp: float = 0.5
    patch_size_px: int = 224


# Layers are named, because this module may not import torch.
_SWIGLU: dict[str, JsonValue] = {"mlp_layer": "SwiGLUPacked", "act_layer": "SiLU"}
_CLASS_TOKEN: dict[str, JsonValue] = {"img_size": 224, "global_pool": "token"}
_LAYER_SCALE: dict[str, JsonValue] = {"img_size": 224, "init_values": 1e-5}
_H_OPTIMUS_MEAN, _H_OPTIMUS_STD = (0.707223, 0.578729, 0.703617), (0.211883, 0.230117, 0.177517)

_ROWS = (
    Preset(
        name=DEFAULT_ENCODER,
        description="EfficientNet-B0, trained on ImageNet. Fast on a CPU.",
        licence="Apache-2.0",
        source="efficientnet_b0.ra_in1k",
        architecture="efficientnet_b0",
        pooling="stages",
        dimension=1568,
        patch_mpp=2.0,
        patch_size_px=256,
    ),
    Preset(
        name="mobilenetv3-small",
        description="MobileNetV3-Small. Several times as fast, but may need more readings.",
        licence="Apache-2.0",
        source="mobilenetv3_small_100.lamb_in1k",
        architecture="mobilenetv3_small_100",
        pooling="stages",
        dimension=1600,
        patch_mpp=2.0,
        patch_size_px=256,
    ),
    *(
        Preset(
            name=f"dinov2-{size}",
            description=f"Meta's DINOv2, {size}, trained on everyday pictures.",
            licence="Apache-2.0",
            source=f"vit_{size}_patch14_dinov2.lvd142m",
            architecture=f"vit_{size}_patch14_dinov2",
            arguments=_CLASS_TOKEN,
            pooling="class+mean",
            dimension=2 * width,
            patch_mpp=2.0,
        )
        for size, width in (("small", 384), ("base", 768), ("large", 1024))
    ),
    Preset(
        name="uni",
        description="The Mahmood Lab's UNI, a ViT-L/16.",
        licence="CC-BY-NC-ND-4.0",
        gated=True,
        source="hf-hub:MahmoodLab/uni",
        architecture="vit_large_patch16_224",
        arguments=_CLASS_TOKEN | _LAYER_SCALE,
        dimension=1024,
        patch_size_px=256,
    ),
    Preset(
        name="uni2-h",
        description="The Mahmood Lab's UNI2-h, a ViT-H/14.",
        licence="CC-BY-NC-ND-4.0",
        gated=True,
        source="hf-hub:MahmoodLab/UNI2-h",
        architecture="vit_giant_patch14_224",
        arguments={
            **_CLASS_TOKEN,
            **_LAYER_SCALE,
            **_SWIGLU,
            "patch_size": 14,
            "depth": 24,
            "num_heads": 24,
            "embed_dim": 1536,
            "mlp_ratio": 5.33334,
            "no_embed_class": True,
            "reg_tokens": 8,
            "num_classes": 0,
        },
        dimension=1536,
        patch_size_px=256,
    ),
    Preset(
        name="virchow",
        description="Paige's Virchow, a ViT-H/14.",
        licence="Apache-2.0",
        gated=True,
        source="hf-hub:paige-ai/Virchow",
        architecture="vit_huge_patch14_224",
        arguments={**_LAYER_SCALE, **_SWIGLU, "mlp_ratio": 5.3375},
        pooling="class+mean",
        dimension=2560,
    ),
    Preset(
        name="virchow2",
        description="Paige's Virchow2, a ViT-H/14 trained at several magnifications.",
        licence="CC-BY-NC-ND-4.0",
        gated=True,
        source="hf-hub:paige-ai/Virchow2",
        architecture="vit_huge_patch14_224",
        arguments={**_LAYER_SCALE, **_SWIGLU, "mlp_ratio": 5.3375, "reg_tokens": 4},
        pooling="class+mean",
        dimension=2560,
    ),
    *(
        Preset(
            name=f"h-optimus-{version}",
            description=f"Bioptimus's H-optimus-{version}, a ViT-g/14.",
            licence=licence,
            gated=True,
            source=f"hf-hub:bioptimus/H-optimus-{version}",
            architecture="vit_giant_patch14_reg4_dinov2",
            arguments=_CLASS_TOKEN | _LAYER_SCALE,
            mean=_H_OPTIMUS_MEAN,
            std=_H_OPTIMUS_STD,
            dimension=1536,
        )
        for version, licence in enumerate(("Apache-2.0", "CC-BY-NC-ND-4.0"))
    ),
    Preset(
        name="h0-mini",
        description="Owkin's and Bioptimus's H0-mini, a ViT-B/14 distilled from H-optimus-0.",
        licence="CC-BY-NC-ND-4.0",
        gated=True,
        source="hf-hub:bioptimus/H0-mini",
        architecture="vit_base_patch14_reg4_dinov2",
        arguments={**_CLASS_TOKEN, **_LAYER_SCALE, **_SWIGLU, "mlp_ratio": 5.33334},
        mean=_H_OPTIMUS_MEAN,
        std=_H_OPTIMUS_STD,
        dimension=768,
    ),
    Preset(
        name="midnight",
        description="kaiko.ai's Midnight-12k, a ViT-g/14 trained on TCGA.",
        licence="MIT",
        source="hf-hub:kaiko-ai/midnight",
        architecture="dinov2",
        mean=(0.5, 0.5, 0.5),
        std=(0.5, 0.5, 0.5),
        pooling="class+mean",
        dimension=3072,
    ),
    Preset(
        name="phikon",
        description="Owkin's Phikon, a ViT-B/16 trained on TCGA.",
        licence="Owkin's non-commercial licence",
        source="hf-hub:owkin/phikon",
        architecture="vit",
        dimension=768,
    ),
    Preset(
        name="phikon-v2",
        description="Owkin's Phikon-v2, a ViT-L/16.",
        licence="Owkin's non-commercial licence",
        source="hf-hub:owkin/phikon-v2",
        architecture="dinov2",
        dimension=1024,
    ),
    Preset(
        name="prov-gigapath",
        description="The tile encoder of Prov-GigaPath, a ViT-g/16.",
        licence="Apache-2.0, for research only",
        gated=True,
        source="hf-hub:prov-gigapath/prov-gigapath",
        architecture="vit_giant_patch14_dinov2",
        arguments={**_CLASS_TOKEN, "patch_size": 16},
        dimension=1536,
    ),
    *(
        Preset(
            name=f"lunit-s{patch}",
            description=f"Lunit's DINO ViT-S/{patch}, in a community conversion for timm.",
            licence="Lunit's non-commercial licence",
            source=f"hf-hub:1aurent/vit_small_patch{patch}_224.lunit_dino",
            architecture=f"vit_small_patch{patch}_224",
            arguments=_CLASS_TOKEN,
            mean=(0.70322989, 0.53606487, 0.66096631),
            std=(0.21716536, 0.26081574, 0.20723464),
            dimension=384,
        )
        for patch in (16, 8)
    ),
    *(
        Preset(
            name=f"kaiko-{size[0]}{patch}",
            description=f"kaiko.ai's ViT-{size[0].upper()}/{patch}, in a community conversion.",
            licence="Kaiko Non-Commercial Public License",
            source=f"hf-hub:1aurent/vit_{size}_patch{patch}_224.kaiko_ai_towards_large_pathology_fms",
            architecture=f"vit_{size}_patch{patch}_224",
            arguments=_CLASS_TOKEN,
            mean=(0.5, 0.5, 0.5),
            std=(0.5, 0.5, 0.5),
            dimension=width,
        )
        for size, width in (("small", 384), ("base", 768))
        for patch in (16, 8)
    ),
)

PRESETS = {preset.name: preset for preset in _ROWS}


def find_preset(encoder: str) -> Preset | None:
    """By its name, or by its source: these models give wrong features if run any other way.

    `NAME@FOLDER` is the preset with its weights in a folder.
    """

    def bare(name: str) -> str:
        return re.sub("^(hf[-_]hub:)?(timm/)?", "", name.casefold())

    wanted = bare(encoder.partition("@/")[0])
    return next((row for row in _ROWS if wanted in (row.name, bare(row.source))), None)
