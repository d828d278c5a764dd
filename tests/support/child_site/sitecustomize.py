"""Puts the network guard into each Python process that a test starts, package installers aside."""

import runpy
import sys
from pathlib import Path

if not any(Path(word).name in ("pip", "pip3", "ensurepip") for word in sys.orig_argv[:3]):
    runpy.run_path(str(Path(__file__).parents[1] / "network_guard.py"))["install"]()
