"""Finding and loading an encoder's network. It has its makers' weights, or it does not load."""

from typing import Any, cast

import timm
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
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
        # Asked for no classifier, timm would load leniently and leave any missing weights random.
        network: Any = timm.create_model(source, pretrained=True, **network_arguments(encoder))
    except Exception as error:  # timm and the hub raise errors of many types.
        raise _explain(encoder, source, error) from error
    if network.num_classes:
        network.reset_classifier(0)
    return cast(nn.Module, network.eval())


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
    page = f"https://huggingface.co/{source.partition(':')[2]}"
    preset = find_preset(encoder)
    causes: list[BaseException] = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    detail = str(error).strip().partition("\n")[0]
    needs_token = False
    if source.startswith("local-dir:"):
        remedy = (
            "The folder must hold timm's config.json and the weights that belong to it. For a "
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
            "Check that it is a timm model with published weights and that huggingface.co can be "
            "reached. Without internet, copy the Hugging Face cache from a machine that has it."
        )
    return PathalError(
        f"The encoder {encoder!r} could not be loaded. {remedy} ({detail})",
        hint="The token goes in HF_TOKEN." if needs_token else None,
    )
