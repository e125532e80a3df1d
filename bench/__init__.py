"""hc beside its peers, and the PyTorch reference that the tests share."""

import os

# Both engines report usage to their makers unless these are set before they load.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
