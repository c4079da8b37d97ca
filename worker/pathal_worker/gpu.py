"""Whether there is a GPU, and whether it works."""

import shutil
import subprocess

import torch

from pathal.core.errors import PathalError

ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if ON_GPU else "cpu")


def describe_gpu() -> str:
    if ON_GPU:
        torch.ones(1, device="cuda").sum().item()
        return f"{torch.cuda.get_device_name()}."
    tool = shutil.which("nvidia-smi")
    if tool and subprocess.run([tool, "-L"], capture_output=True, check=False).returncode == 0:
        raise PathalError(f"There is an NVIDIA card, but torch {torch.__version__} cannot use it.")
    return "None, so the CPU does the work."
