"""Runs the real command line."""

import json
import subprocess
import sys

CROPSCOUT = [sys.executable, "-m", "edge"]


def cropscout(*arguments, **options):
    return subprocess.run(
        [*CROPSCOUT, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )


def json_lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]
