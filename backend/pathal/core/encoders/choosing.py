"""What is made of an encoder when someone chooses it. Stored settings are never read anew."""

import json
import re
from pathlib import Path
from typing import Any

from pathal.core.buckets import refuse_bucket
from pathal.core.encoders.presets import PRESETS, Preset, find_preset
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError

_MAX_TEXT_BYTES = 2**20


def choose_encoding(asked: EncodingSpec, present: EncodingSpec | None = None) -> EncodingSpec:
    """A folder that holds a preset's model becomes `PRESET@FOLDER`. Others must state their scale.

    The `present` encoder keeps its name, because as a preset it would give other features.
    """
    refuse_bucket(asked.encoder)
    if re.search(r"[\x00-\x1f]", asked.encoder):
        raise PathalError("An encoder's name cannot hold a control character.")
    folder = folder_of(asked.encoder)
    if find_preset(asked.encoder) or not (folder or "/" in asked.encoder):
        return asked
    has_scale = "patch_mpp" in asked.model_fields_set
    if has_scale and present and present.encoder == asked.encoder:
        return asked
    if folder and (preset := _preset_in(folder)):
        given = asked.model_dump(exclude_unset=True)
        return EncodingSpec.model_validate(given | {"encoder": f"{preset.name}@{folder}"})
    if not has_scale:
        raise PathalError(
            f"State the scale for {asked.encoder!r}, in microns per pixel: it is none of the "
            "presets. Most pathology encoders are trained at 0.5, and 2 suits those trained on "
            "everyday pictures."
            + (" For a preset's weights, write PRESET@FOLDER instead." if folder else ""),
            hint="The option is --patch-mpp.",
        )
    return asked


def folder_of(encoder: str) -> Path | None:
    """Where its weights lie, if it names a folder."""
    name = encoder.removeprefix("local-dir:")
    if "@/" in name and find_preset(name):
        name = name.partition("@")[2]
    return Path(name) if name != encoder or name.startswith(("/", "~", ".")) else None


def _preset_in(folder: Path) -> Preset | None:
    """It must have the preset's architecture, which many models share, and bear its name."""
    try:
        config: Any = json.loads(_text(folder / "config.json"))
        architecture = config.get("architecture") or config["model_type"]
        tag = config.get("pretrained_cfg", config).get("tag")
    except (ValueError, KeyError, AttributeError, RecursionError):
        return None
    # Hugging Face's cache keeps a model in models--OWNER--NAME/snapshots/COMMIT.
    named = folder.parent.parent.name.rpartition("--")[2] if "snapshots" in folder.parts else ""
    own_names = [f"{architecture}.{tag}", str(config.get("_name_or_path")), named, folder.name]
    in_card = re.findall(r"""["']([\w:-]+/[\w.-]+)["']""", _text(folder / "README.md"))
    alike = [preset for preset in PRESETS.values() if preset.architecture == architecture]
    for names in (own_names, in_card):
        said = set(map(_last_part, names))
        found = [preset for preset in alike if said & {preset.name, _last_part(preset.source)}]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def _last_part(name: str) -> str:
    return name.rpartition("/")[2].casefold()


def _text(file: Path) -> str:
    try:
        is_small = file.is_file() and file.stat().st_size <= _MAX_TEXT_BYTES
        return file.read_text(errors="replace") if is_small else ""
    except OSError:
        return ""
