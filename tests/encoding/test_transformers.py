"""Models in transformers' format. Each is tiny, with random weights that the test saves."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from pathal.core.encoders.presets import PRESETS
from pathal.core.errors import PathalError
from pathal_worker.encoding.encoder import warm_encoder
from pathal_worker.encoding.from_transformers import FAMILIES
from pathal_worker.encoding.networks import load_network
from pathal_worker.encoding.pooling import PooledNetwork
from tests.encoding.test_encoders import agreement, normalised, patches

MEAN, STD = (0.6, 0.5, 0.7), (0.2, 0.3, 0.1)
VIT = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 16}
VIT |= {"intermediate_size": 16, "image_size": 32}
STAGED = {"hidden_sizes": [8, 16], "depths": [1, 1]}
TINY = {
    "swin": {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 2], "window_size": 4},
    "convnext": STAGED | {"num_stages": 2},
    "resnet": STAGED,
    "clip": {"vision_config": VIT, "text_config": VIT | {"vocab_size": 8}},
}


def save(folder, family, kind=transformers.AutoModel, **changes):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **TINY.get(family, VIT) | changes)
    model = kind.from_config(config).eval().requires_grad_(False)
    model.save_pretrained(folder)
    sizes = {"size": {"shortest_edge": 36}, "crop_size": {"height": 32, "width": 32}}
    processor = sizes | {"do_center_crop": True, "image_mean": MEAN, "image_std": STD}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return model


def change_config(folder, **changes):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_the_features_that_transformers_gives(tmp_path, family):
    model = save(tmp_path, family)
    output = getattr(model, "vision_model", model)(normalised(patches(32), MEAN, STD))
    expected = output.last_hidden_state[:, 0] if family == "vit" else output.pooler_output
    encoder = warm_encoder(str(tmp_path))
    assert agreement(encoder.encode(patches(32)), expected.flatten(1)) > 0.998
    assert encoder.encode(patches(96)).shape == (3, 16)


def test_a_classifiers_head_is_left_out(tmp_path):
    model = save(tmp_path, "vit", transformers.AutoModelForImageClassification)
    expected = model.vit(normalised(patches(32), MEAN, STD)).last_hidden_state[:, 0]
    assert agreement(warm_encoder(str(tmp_path)).encode(patches(32)), expected) > 0.998


@pytest.mark.parametrize("name", ["phikon", "phikon-v2", "midnight"])
def test_a_preset_is_run_as_its_makers_example_runs_it(tmp_path, name):
    model = save(tmp_path, PRESETS[name].architecture, image_size=224)
    colours = [(0.5, 0.5, 0.5)] * 2 if name == "midnight" else []
    tokens = model(normalised(patches(224), *colours)).last_hidden_state
    expected = [tokens[:, 0], *([tokens[:, 1:].mean(1)] if name == "midnight" else [])]
    network = PooledNetwork(load_network(f"{name}@{tmp_path}"), PRESETS[name])
    features = network(torch.tensor(patches(224)))
    torch.testing.assert_close(features, torch.cat(expected, dim=1), atol=1e-4, rtol=0)


def test_code_that_a_model_brings_or_names_is_never_run(tmp_path):
    save(tmp_path, "dinov2")
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    kernel = "owner/kernel"
    change_config(tmp_path, attn_implementation=kernel, _attn_implementation_internal=kernel)
    assert load_network(str(tmp_path)).model.config._attn_implementation == "sdpa"
    change_config(tmp_path, auto_map={"AutoModel": "own.Model"})
    with pytest.raises(PathalError, match="does not run"):
        load_network(str(tmp_path))
    assert not (tmp_path / "ran").exists()


def drop_a_weight(folder):
    save_file(
        dict(list(load_file(folder / "model.safetensors").items())[1:]),
        folder / "model.safetensors",
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (drop_a_weight, "do not fit its config.json"),
        (lambda folder: change_config(folder, patch_size=8), "do not fit its config.json"),
        (lambda folder: change_config(folder, model_type="bert"), "family 'bert'. These load: vit"),
        (lambda folder: (folder / "preprocessor_config.json").unlink(), "needs a preprocessor"),
        (lambda folder: (folder / "config.json").write_text("{}"), "timm's or transformers'"),
        (lambda folder: (folder / "model.safetensors").unlink(), "weights that belong to it"),
    ],
)
def test_a_model_that_would_give_wrong_features_is_refused_with_the_cause(tmp_path, spoil, message):
    save(tmp_path, "vit")
    spoil(tmp_path)
    with pytest.raises(PathalError, match=message):
        load_network(str(tmp_path))
