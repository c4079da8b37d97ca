"""Which device does the work, and why."""

import logging
import os
import shutil
import subprocess
from dataclasses import dataclass
from warnings import catch_warnings

import torch

# NVIDIA's oldest driver for each major release of CUDA.
_OLDEST_DRIVER = {"12": 525, "13": 580}


@dataclass(frozen=True)
class Choice:
    on_gpu: bool
    reason: str
    is_fault: bool = False  # There is a card, and it cannot be used.


def choose_device() -> Choice:
    """A card is tried out, since torch calls one available even if it has no code for it."""
    try:
        with catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").sum().item()
    except (RuntimeError, AssertionError) as error:  # A build without CUDA asserts.
        return _on_cpu(str(error).strip().partition("\n")[0])
    return Choice(True, f"torch {torch.__version__} runs on the {torch.cuda.get_device_name()}.")


def _on_cpu(cause: str) -> Choice:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return Choice(False, "CUDA_VISIBLE_DEVICES hides any card.")
    if not shutil.which("nvidia-smi"):
        return Choice(False, "No NVIDIA card or driver is visible.")
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    asked = subprocess.run(query, capture_output=True, text=True, check=False)
    answer = asked.stdout.strip().partition("\n")[0]
    if asked.returncode:
        return Choice(False, f"No NVIDIA card answers. nvidia-smi says: {answer}")
    card, _, driver = answer.rpartition(", ")
    obstacle = _obstacle(driver, cause)
    return Choice(False, f"torch {torch.__version__} cannot use the {card}. {obstacle}", True)


def _obstacle(driver: str, cause: str) -> str:
    if (cuda := torch.version.cuda) is None:
        return "This build has no CUDA."
    oldest = _OLDEST_DRIVER.get(cuda.partition(".")[0], 0)
    if int(driver.partition(".")[0]) < oldest:
        return f"Its CUDA {cuda} needs driver {oldest} or later, and this is {driver}."
    if "no kernel image" in cause:
        major, minor = torch.cuda.get_device_capability()
        built_for = ", ".join(torch.cuda.get_arch_list())
        return f"The card is sm_{major}{minor}, and this build has code for {built_for}."
    return cause


CHOICE = choose_device()
ON_GPU = CHOICE.on_gpu
DEVICE = torch.device("cuda" if ON_GPU else "cpu")

if CHOICE.is_fault:
    logging.getLogger(__name__).warning("The CPU does the work. %s", CHOICE.reason)
