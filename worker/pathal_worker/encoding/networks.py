"""Finding and loading an encoder's network. It has its makers' weights, or it does not load."""

import json
from functools import partial
from pathlib import Path
from typing import Any, cast

import timm
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import GatedRepoError, RemoteEntryNotFoundError, RepositoryNotFoundError
from timm.layers.mlp import SwiGLUPacked
from torch import nn

from pathal.core.encoders.presets import PRESETS, find_preset
from pathal.core.errors import PathalError
from pathal_worker.encoding.weights import local_folder

LAYERS = {"SwiGLUPacked": SwiGLUPacked, "SiLU": nn.SiLU}


def load_network(encoder: str) -> nn.Module:
    """The pretrained network, without a classifier, for an `EncodingSpec.encoder`."""
    source = timm_source(encoder)
    try:
        return _load(encoder, source).eval()
    except Exception as error:  # The libraries and the hub raise errors of many types.
        raise _explain(encoder, source, error) from error


def _load(encoder: str, source: str) -> nn.Module:
    place = source.partition(":")[2]  # Empty for a timm model's name.
    if place and "architecture" not in (config := _read_settings(place, "config.json")):
        if "model_type" not in config:
            raise PathalError("It has no config.json in timm's or transformers' format.")
        # Here, because it takes seconds to import.
        from pathal_worker.encoding.from_transformers import from_transformers

        return from_transformers(place, partial(_read_settings, place), find_preset(encoder))
    # Asked for no classifier, timm would load leniently and leave any missing weights random.
    network: Any = timm.create_model(source, pretrained=True, **network_arguments(encoder))
    if network.num_classes:
        network.reset_classifier(0)
    return cast(nn.Module, network)


def _read_settings(place: str, name: str) -> dict[str, Any]:
    """A JSON file of a folder or of a model on the hub. Empty if it has none."""
    if Path(place).is_absolute():
        file = Path(place, name)
    else:
        model, _, revision = place.partition("@")
        try:
            file = Path(hf_hub_download(model, name, revision=revision or None))
        except RemoteEntryNotFoundError:
            return {}
    return dict(json.loads(file.read_bytes())) if file.is_file() else {}


def network_arguments(encoder: str) -> dict[str, Any]:
    preset = find_preset(encoder)
    given = preset.arguments if preset else {}
    return {
        name: LAYERS[str(value)] if name.endswith("_layer") else value
        for name, value in given.items()
    }


def timm_source(encoder: str) -> str:
    if folder := local_folder(encoder):
        return f"local-dir:{folder}"
    if preset := find_preset(encoder):
        return preset.source
    if "/" in encoder:
        return encoder if encoder.startswith(("hf-hub:", "hf_hub:")) else f"hf-hub:{encoder}"
    if not timm.is_model(encoder):
        raise PathalError(
            f"There is no encoder called {encoder!r}. Use a preset ({', '.join(PRESETS)}), a timm "
            "model's name, a Hugging Face id such as owner/model, or a folder's absolute path."
        )
    return encoder


def _explain(encoder: str, source: str, error: Exception) -> PathalError:
    if isinstance(error, PathalError):
        return PathalError(f"The encoder {encoder!r} could not be loaded. {error}")
    page = f"https://huggingface.co/{source.partition(':')[2]}"
    preset = find_preset(encoder)
    causes: list[BaseException] = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    detail = str(error).strip().partition("\n")[0]
    needs_token = False
    if source.startswith("local-dir:"):
        remedy = (
            "The folder must hold a config.json and the weights that belong to it. For a "
            "preset's weights, write PRESET@FOLDER."
        )
    elif any(isinstance(cause, GatedRepoError) for cause in causes) or (preset and preset.gated):
        remedy = (
            f"It is gated: ask for access at {page}, then have whoever runs the server give its "
            "workers your Hugging Face token, and check that they can reach huggingface.co."
        )
        needs_token = True
    elif any(isinstance(cause, RepositoryNotFoundError) for cause in causes):
        remedy = "Check the id's spelling, and if the model is private, give the workers a token."
        needs_token = True
    else:
        remedy = (
            "Check that the model has published weights and that huggingface.co can be reached. "
            "Without internet, copy the Hugging Face cache from a machine that has it."
        )
    return PathalError(
        f"The encoder {encoder!r} could not be loaded. {remedy} ({detail})",
        hint="The token goes in HF_TOKEN." if needs_token else None,
    )
