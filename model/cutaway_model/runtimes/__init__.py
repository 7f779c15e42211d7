"""Running a checkpoint: compiled by OpenVINO on a CPU, by PyTorch on CUDA."""

import os

# OpenVINO reports usage unless this is set before it is imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
