"""The ground-station daemon and the `cropscout` command."""

import os

# ONNX Runtime reports usage to its makers unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# PROJ would fetch datum grids, and give no position at all where it cannot reach them.
os.environ["PROJ_NETWORK"] = "OFF"
