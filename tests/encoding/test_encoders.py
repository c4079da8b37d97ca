import csv
import json
import os
import subprocess
import sys
from unittest.mock import Mock

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
from PIL import Image
from pydantic import ValidationError
from safetensors.torch import save_file
from torch.nn.functional import cosine_similarity

from pathal.core.encoders.presets import PRESETS, find_preset
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError
from pathal.core.machine import HAS_GPU_DRIVER
from pathal_worker.encoding import on_torch
from pathal_worker.encoding.encoder import Encoder, warm_encoder
from pathal_worker.encoding.from_transformers import FAMILIES
from pathal_worker.encoding.networks import load_network, network_arguments
from pathal_worker.encoding.pooling import PooledNetwork, pool
from pathal_worker.encoding.weights import weights_identity
from pathal_worker.gpu import ON_GPU
from tests.sources.imaging.synthetic_files import tissue

# Of each preset in timm's format, as its makers give them.
MILLIONS_OF_PARAMETERS = {
    "efficientnet-b0": 4,
    "mobilenetv3-small": 2,
    "dinov2-small": 22,
    "dinov2-base": 86,
    "dinov2-large": 303,
    "uni": 303,
    "uni2-h": 681,
    "virchow": 631,
    "virchow2": 631,
    "h-optimus-0": 1135,
    "h-optimus-1": 1135,
    "h0-mini": 86,
    "prov-gigapath": 1135,
    "lunit-s16": 22,
    "lunit-s8": 22,
    "kaiko-s16": 22,
    "kaiko-s8": 22,
    "kaiko-b16": 86,
    "kaiko-b8": 86,
}


def patches(side, count=3):
    return np.stack([tissue(side, side, seed, grain_px=6) for seed in range(count)])


def normalised(pixels, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
    return torch.tensor((pixels / 255 - mean) / std, dtype=torch.float32).permute(0, 3, 1, 2)


def agreement(features, expected):
    return cosine_similarity(torch.tensor(features).float(), expected).min().item()


def save_model(folder, architecture, *, seed=0, omit=None, classes=10):
    torch.manual_seed(seed)
    network = timm.create_model(architecture, num_classes=classes).eval()
    folder.mkdir(exist_ok=True)
    config = {"architecture": architecture, "num_classes": classes}
    (folder / "config.json").write_text(
        json.dumps(config | {"pretrained_cfg": network.pretrained_cfg})
    )
    weights = {name: value for name, value in network.state_dict().items() if name != omit}
    save_file(weights, folder / "model.safetensors")
    return network


@pytest.mark.parametrize(
    "name", [name for name in PRESETS if PRESETS[name].architecture not in FAMILIES]
)
def test_a_presets_arguments_build_its_published_architecture(name):
    architecture, millions = PRESETS[name].architecture, MILLIONS_OF_PARAMETERS[name]
    with torch.device("meta"):
        network = timm.create_model(architecture, **network_arguments(name) | {"num_classes": 0})
        features = pool(network.eval(), torch.empty(2, 3, 224, 224), PRESETS[name].pooling)
    assert features.shape == (2, PRESETS[name].dimension)
    assert round(sum(weight.numel() for weight in network.parameters()) / 1e6) == millions


@torch.no_grad()
def test_the_default_features_are_each_stages_mean_and_deviation_as_plain_timm_gives_them():
    network = timm.create_model("efficientnet_b0.ra_in1k", pretrained=True).eval()
    values, expected = network.bn1(network.conv_stem(normalised(patches(256)))), []
    for stage in network.blocks:
        values = stage(values)
        expected += [values.mean((2, 3)), values.std((2, 3), correction=0)]
    features = warm_encoder("efficientnet-b0").encode(patches(256))
    assert agreement(features, torch.cat(expected, dim=1)) > 0.998


@pytest.mark.parametrize("name", ["efficientnet-b0", "resnet18.a1_in1k"])
def test_the_quickened_network_agrees_with_the_plain_one(name):
    network = load_network(name).requires_grad_(False)
    expected = pool(network, normalised(patches(96)), "stages")
    features = warm_encoder(name).encode(patches(96))
    assert agreement(features, expected) > (0.998 if ON_GPU else 0.999999)


@pytest.mark.parametrize(("limit", "is_short"), [(0.998, True), (2, False)])
def test_torch_takes_16_bits_only_if_the_features_barely_move(monkeypatch, limit, is_short):
    monkeypatch.setattr(on_torch, "SHORT_FLOAT", torch.bfloat16)
    monkeypatch.setattr(on_torch, "MIN_SHORT_FLOAT_COSINE", limit)
    torch.manual_seed(0)
    network = PooledNetwork(timm.create_model("test_vit", num_classes=0))
    expected = network(torch.tensor(patches(96)))
    features = on_torch.on_torch(network)(patches(96))
    assert agreement(features, expected) > 0.998
    assert np.allclose(features, expected, atol=1e-4) != is_short


@pytest.mark.parametrize("name", ["efficientnet-b0", "dinov2-small"])
def test_a_patchs_features_do_not_depend_on_its_neighbours_or_its_place(name):
    pixels, encoder, threads = patches(96, count=5), warm_encoder(name), torch.get_num_threads()
    together = encoder.encode(pixels)
    assert np.array_equal(together[:1:-1], encoder.encode(pixels[:1:-1]))
    assert np.array_equal(together[3:4], encoder.encode(pixels[3:4]))
    assert torch.get_num_threads() == threads  # Training keeps all of the cores.


def test_bare_glass_keeps_its_features_too(real_data):
    with (real_data / "colorectal/manifest.csv").open() as manifest:
        files = [row["file"] for row in csv.DictReader(manifest) if row["label"] == "empty"][::40]
    glass = np.stack([Image.open(real_data / "colorectal" / f).resize((256, 256)) for f in files])
    network = load_network("efficientnet-b0").requires_grad_(False)
    expected = pool(network, normalised(glass), "stages")
    assert agreement(warm_encoder("efficientnet-b0").encode(glass), expected) > 0.998


def test_features_are_the_same_on_any_number_of_cores_and_need_no_torch_once_converted():
    warm_encoder("efficientnet-b0").encode(patches(256, 1))
    script = f"""
import hashlib, sys, numpy
import pathal_worker.tasks.encode_job
from pathal_worker.encoding.encoder import warm_encoder
patches = numpy.random.default_rng(0).integers(256, size=(9, 256, 256, 3), dtype="uint8")
print(hashlib.sha256(warm_encoder("efficientnet-b0").encode(patches)).hexdigest())
assert ("torch" in sys.modules) == {HAS_GPU_DRIVER}
"""
    one, two = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | threads)
        for threads in ({"OMP_NUM_THREADS": "1"}, {"OMP_NUM_THREADS": "2"})
    )
    assert one == two


@torch.no_grad()
def test_dinov2_loads_its_real_weights_and_takes_an_image_of_any_size():
    name = "vit_small_patch14_dinov2.lvd142m"
    tokens = timm.create_model(name, pretrained=True, img_size=224).forward_features(
        normalised(patches(224))
    )
    expected = torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)
    encoder = warm_encoder("dinov2-small")
    assert agreement(encoder.encode(patches(224)), expected) > 0.995
    assert encoder.encode(patches(96)).shape == (3, 768)


def test_a_timm_name_and_its_hub_id_give_the_same_features():
    one, other = (
        warm_encoder(name).encode(patches(96))
        for name in ("resnet18.a1_in1k", "timm/resnet18.a1_in1k")
    )
    assert np.array_equal(one, other)


@pytest.mark.parametrize(
    "architecture", ["convnext_atto", "swin_tiny_patch4_window7_224", "levit_128s", "test_vit"]
)
def test_other_families_of_network_are_pooled_to_a_row(architecture):
    torch.manual_seed(0)
    network = timm.create_model(architecture, num_classes=0)
    features = Encoder(f"untrained {architecture}", lambda: network).encode(patches(96, count=1))
    assert features.ndim == 2
    assert features.shape[1] >= network.num_features


@torch.no_grad()
def test_a_preset_runs_local_weights_with_its_own_normalisation(tmp_path):
    network = save_model(tmp_path, "vit_small_patch16_224", classes=0)
    preset = PRESETS["lunit-s16"]
    features = warm_encoder(f"lunit-s16@{tmp_path}").encode(patches(224))
    assert agreement(features, network(normalised(patches(224), preset.mean, preset.std))) > 0.998
    assert agreement(features, network(normalised(patches(224)))) < 0.9


def test_new_weights_in_a_folder_are_a_new_encoder(tmp_path):
    seen = []
    for seed in (0, 1):
        save_model(tmp_path, "test_resnet", seed=seed)
        seen.append(
            (weights_identity(str(tmp_path)), warm_encoder(str(tmp_path)).encode(patches(96)))
        )
    assert seen[0][0] != seen[1][0]
    assert not np.array_equal(seen[0][1], seen[1][1])


def test_weights_that_do_not_fill_the_network_are_refused(tmp_path):
    save_model(tmp_path, "test_resnet", omit="layer1.0.conv1.weight")
    with pytest.raises(PathalError, match="weights that belong to it"):
        load_network(str(tmp_path))


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        ("uni2-h", "(?s)access at https://huggingface.co/MahmoodLab/UNI2-h, then .*HF_TOKEN"),
        ("kaiko-b8", "huggingface.co can be reached"),
        ("resnet18.no_such_weights", "could not be loaded"),
        ("efficientnet_b8", "published weights"),
        ("/no/such/folder", "absolute path of a folder"),
        ("./relative", "absolute path of a folder"),
    ],
)
def test_an_encoder_that_cannot_be_had_says_what_to_do(monkeypatch, encoder, message):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(PathalError, match=message):
        load_network(encoder)


@pytest.mark.parametrize(
    ("refusal", "message"),
    [(GatedRepoError, "ask for access at"), (RepositoryNotFoundError, "spelling")],
)
def test_the_hubs_refusal_of_any_model_is_explained(monkeypatch, refusal, message):
    def refuse(*_, **__):
        raise refusal("401", response=Mock())

    monkeypatch.setattr("pathal_worker.encoding.networks.hf_hub_download", refuse)
    with pytest.raises(PathalError, match=message):
        load_network("owner/model")


def test_a_presets_hub_id_gets_the_presets_treatment():
    for name in ("paige-ai/Virchow2", "hf_hub:paige-ai/virchow2", "Virchow2", "virchow2@/weights"):
        assert find_preset(name) is PRESETS["virchow2"]
    assert find_preset("resnet50") is None


def test_a_preset_brings_its_scale_unless_another_is_given():
    spec = EncodingSpec(encoder="virchow2")
    assert (spec.patch_mpp, spec.patch_size_px, spec.max_patches) == (0.5, 224, None)
    assert EncodingSpec(encoder="virchow2", patch_mpp=2).patch_size_um == 448
    assert EncodingSpec.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.parametrize(
    "settings", [{"patch_mpp": 0}, {"max_patches": 0}, {"overlap": 1}, {"patch_size": 256}]
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        EncodingSpec(**settings)
