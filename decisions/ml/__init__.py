"""The two pretrained models: which they are, how they are installed, and how they run."""

import os

# ONNX Runtime and Hugging Face's client report usage to their makers unless these are set before
# they load. Only this package imports them, so this runs first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
