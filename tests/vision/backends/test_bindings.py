"""Holds the station's calls to the real bindings of the oldest and the newest TensorRT."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def write_empty_libraries(folder, major):
    """The bindings import without TensorRT itself, given libraries that have its symbols' names."""
    [module] = folder.glob("tensorrt_bindings/tensorrt*.so")
    wanted = output_of("nm", "--dynamic", "--undefined-only", module)
    names = re.findall(r" U ((?:create|get|init)[A-Z]\w+)$", wanted, re.MULTILINE)
    source = "".join(f"void *{name}(void) {{ return 0; }}\n" for name in names)
    for library in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
        path = folder / f"lib{library}.so.{major}"
        output_of("cc", "-shared", "-fPIC", "-xc", "-", "-o", path, input=source)


@pytest.mark.parametrize(
    ("version", "packages"),
    [
        ("10.3.0", ["tensorrt-cu12-bindings==10.3.0", "cuda-python==12.6.*"]),
        ("11.4.0", ["tensorrt-cu13-bindings==11.4.*"]),
    ],
    ids=["10.3", "11"],
)
def test_every_call_fits_the_real_signatures(version, packages, tmp_path):
    output_of(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, *packages)
    write_empty_libraries(tmp_path, version[:2])
    paths = {"PYTHONPATH": f"{tmp_path}:{ROOT}", "LD_LIBRARY_PATH": str(tmp_path)}
    program = "from cuda.bindings import runtime; print(runtime.__file__)"
    cuda = output_of(sys.executable, "-c", program, env=os.environ | paths)
    assert cuda.startswith(str(tmp_path)) == (len(packages) == 2)
    command = (sys.executable, "-m", "tests.support.real_bindings", tmp_path)
    assert output_of(*command, env=os.environ | paths).startswith(version)
