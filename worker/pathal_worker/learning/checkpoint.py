"""One safetensors file from which an interrupted round takes up its training again."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from pathal.core.files import write_whole

Tensors = dict[str, Tensor]


class Checkpoint:
    """Holds the latest state of each stage of one round. Another round's file is ignored."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self._path = path
        self._metadata = {"round": fingerprint}
        self._tensors = self._read()

    def load(self, stage: str) -> Tensors:
        return under(stage, self._tensors)

    def save(self, stage: str, tensors: Tensors) -> None:
        self._tensors |= {
            name: tensor.cpu().contiguous().clone()
            for name, tensor in prefixed(stage, tensors).items()
        }
        write_tensors(self._path, self._tensors, self._metadata)

    def _read(self) -> Tensors:
        try:
            tensors, metadata = read_tensors(self._path)
        except (FileNotFoundError, SafetensorError):
            return {}
        return tensors if metadata == self._metadata else {}


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}/"
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}


def read_tensors(path: Path) -> tuple[Tensors, dict[str, str]]:
    with safe_open(path, framework="pt") as file:
        names = file.keys()
        return {name: file.get_tensor(name).clone() for name in names}, file.metadata() or {}


def write_tensors(path: Path, tensors: Tensors, metadata: dict[str, str]) -> None:
    write_whole(path, save({name: t.cpu().contiguous() for name, t in tensors.items()}, metadata))
