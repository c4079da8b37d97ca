"""torch and nvidia-smi are made to answer as they do with each kind of card."""

import pytest
import torch

from pathal_worker.gpu import choose_device

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040)."
OLD_CARD = "CUDA error: no kernel image is available for execution on the device\nFor debugging"


@pytest.fixture
def choose(monkeypatch, tmp_path):
    def choose_(error, nvidia_smi, cuda="13.0"):
        def fail(*_, **__):
            raise RuntimeError(error)

        if nvidia_smi:
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{nvidia_smi}\n")
            (tmp_path / "nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr(torch, "ones", fail)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 0))
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80"])
        return choose_device()

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return choose_


@pytest.mark.parametrize(
    ("error", "card", "cuda", "reason"),
    [
        (OLD_DRIVER, "A100, 550.54.15", "13.0", "needs driver 580 or later, and this is 550.54.15"),
        (OLD_CARD, "V100, 580.65.06", "13.0", "sm_70, and this build has code for sm_75, sm_80"),
        ("Torch not compiled with CUDA enabled", "A100, 580.65.06", None, "has no CUDA"),
        ("CUDA error: out of memory", "A100, 550.54.15", "12.6", "out of memory"),
    ],
)
def test_a_card_that_torch_cannot_use_is_a_fault_with_its_cause(choose, error, card, cuda, reason):
    choice = choose(error, f"echo {card}", cuda)
    assert (choice.on_gpu, choice.is_fault) == (False, True)
    assert card[:4] in choice.reason
    assert reason in choice.reason


def test_a_card_that_is_absent_or_hidden_on_purpose_is_no_fault(choose, monkeypatch):
    assert not choose("Found no NVIDIA driver", None).is_fault
    assert not choose("Found no NVIDIA driver", "echo No devices were found; exit 6").is_fault
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not choose("No CUDA GPUs are available", "echo A100, 580.65.06").is_fault
