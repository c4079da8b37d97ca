"""The compute side of pathal: patches, features, learning, and the jobs that run them."""

import os

# Both report their use to their makers unless told not to, and read this once, as they load.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
# Else transformers may fetch and run kernels from the hub, and ask the hub to convert weights.
os.environ.update(USE_HUB_KERNELS="0", DISABLE_SAFETENSORS_CONVERSION="1")
