import os
import subprocess
import sys

import huggingface_hub
import numpy as np
import onnx
import pytest
import torch
from torch import nn

from pathal_worker.encoding import conversion as converting
from pathal_worker.encoding.encoder import Encoder
from pathal_worker.encoding.pooling import PooledNetwork
from pathal_worker.gpu import ON_GPU
from tests.sources.imaging.synthetic_files import tissue

pytestmark = pytest.mark.skipif(ON_GPU, reason="A GPU runs networks unconverted")

PATCH = tissue(32, 32)[None]


class Tiny(nn.Conv2d):
    def __init__(self, seed=0):
        torch.manual_seed(seed)
        super().__init__(3, 8, 3)
        self.pretrained_cfg, self.identity = {"input_size": (3, 32, 32)}, f"tiny {seed}"

    def forward(self, images):
        return super().forward(images).mean((2, 3))


class Branching(Tiny):
    def forward(self, images):
        return super().forward(images.flip(1) if images.numpy().sum() > 0 else images)


class Gated(Tiny):
    def forward(self, images):
        maps = nn.Conv2d.forward(self, images)
        return (maps * maps.mean((2, 3), keepdim=True).sigmoid()).amax((2, 3))


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path))
    return tmp_path / "pathal"


@pytest.fixture
def conversions(monkeypatch):
    calls, convert = [], converting._convert
    monkeypatch.setattr(converting, "_convert", lambda *given: calls.append(1) or convert(*given))
    return calls


def check(network):
    features = Encoder(network.identity, lambda: network)._forward_for(32)(PATCH)
    assert np.allclose(features, PooledNetwork(network)(torch.tensor(PATCH)), atol=1e-5)


def test_a_network_is_converted_once_and_again_when_its_weights_change(conversions):
    for seed, count in ((0, 1), (0, 1), (1, 2), (0, 2)):
        check(Tiny(seed))
        assert len(conversions) == count


def test_a_gate_is_rewritten_for_blocked_channels_and_gives_the_same_features(kept):
    check(Gated())
    (path,) = kept.iterdir()
    operators = {node.op_type for node in onnx.load(path).graph.node}
    assert {"GlobalAveragePool", "Resize"} <= operators


@pytest.mark.parametrize("damage", ["emptied", "cut short", "another network's"])
def test_a_damaged_conversion_is_replaced(kept, conversions, damage):
    check(Tiny(1))
    (other,) = kept.iterdir()
    check(Tiny())
    (own,) = set(kept.iterdir()) - {other}
    contents = {"cut short": own.read_bytes()[:-40], "another network's": other.read_bytes()}
    own.write_bytes(contents.get(damage, b""))
    check(Tiny())
    check(Tiny())
    assert len(conversions) == 3


def test_an_interrupted_conversion_keeps_nothing(kept, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(torch.onnx, "export", interrupt)
    with pytest.raises(KeyboardInterrupt):
        check(Tiny())
    assert not kept.exists()


def test_a_folder_that_cannot_be_written_only_costs_time(kept, caplog):
    kept.touch()
    check(Tiny())
    assert "converted again at each start" in caplog.text


def test_a_network_that_does_not_convert_still_runs_and_is_tried_once(conversions, caplog):
    check(Branching())
    check(Branching())
    assert len(conversions) == 1
    assert "will run on torch" in caplog.text


def test_the_runtime_reports_nothing_to_its_makers(tmp_path):
    """Its telemetry begins by writing an identifier of the machine under the home folder."""
    script = "import pathal_worker, os, onnxruntime; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path))
    environment = os.environ | folders | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"1\n"
    assert not list(tmp_path.iterdir())
