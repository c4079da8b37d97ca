"""What can be known of the hardware without torch, which takes seconds and half a gigabyte."""

import os
from pathlib import Path

from joblib import cpu_count

_asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
# joblib keeps within a container's quota.
CORES: int = max(1, int(_asked)) if _asked.isdigit() else cpu_count(only_physical_cores=True)
# The drivers of NVIDIA, of WSL and of AMD. Whether a card works is for torch to say.
HAS_GPU_DRIVER = any(Path("/dev", name).exists() for name in ("nvidiactl", "dxg", "kfd"))
