"""Finds or fetches JetPack 6's Python."""

import shutil
import subprocess
import sys
from pathlib import Path


def python310(scratch):
    """From the PATH, pyenv or uv if it is there; else fetched by micromamba or uv."""
    uv = [sys.executable, "-m", "uv", "python"]
    find = [*uv, "find", "--no-project", "--system", "3.10"]
    if (found := subprocess.run(find, capture_output=True, text=True)).returncode == 0:
        asked = [found.stdout.strip(), "-c", "import sys; print(sys.executable)"]
        return Path(subprocess.check_output(asked, text=True).strip())
    if installed := sorted(Path.home().glob(".pyenv/versions/3.10.*/bin/python3.10")):
        return installed[-1]
    if shutil.which("micromamba"):
        create = ["micromamba", "create", "-qy", "-p", scratch, "-c", "conda-forge", "python=3.10"]
        subprocess.run(create, check=True)
    else:
        subprocess.run([*uv, "install", "--no-bin", "--install-dir", scratch, "3.10"], check=True)
    return next(scratch.rglob("bin/python3.10"))
