"""Which weights an encoder's name stands for, without loading them."""

from functools import lru_cache
from pathlib import Path

from pathal.core.encoders.choosing import folder_of
from pathal.core.encoders.presets import find_preset
from pathal.core.errors import PathalError
from pathal.sources.imaging.formats import file_hash

MODEL_FILE_SUFFIXES = (".bin", ".json", ".pth", ".safetensors")


def weights_identity(encoder: str) -> str:
    """Part of every feature key. A folder is known by its content, which can change."""
    folder = local_folder(encoder)
    preset = find_preset(encoder)
    if folder is None:
        return preset.name if preset else encoder
    files = sorted(file for file in folder.iterdir() if file.suffix in MODEL_FILE_SUFFIXES)
    hashes = [_cached_hash(file, file.stat().st_mtime_ns) for file in files]
    return ",".join([preset.name if preset else "", *hashes])


@lru_cache(maxsize=64)
def _cached_hash(path: Path, _modified: int) -> str:
    return file_hash(path)


def local_folder(encoder: str) -> Path | None:
    folder = folder_of(encoder)
    if folder and not (folder.is_absolute() and (folder / "config.json").is_file()):
        raise PathalError(
            f"The encoder {encoder!r} is not the absolute path of a folder with a config.json and "
            "weights. Every worker must see the folder at that path."
        )
    return folder
