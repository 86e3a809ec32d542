"""Work done in a process of its own, and a CPU graph that is served from one."""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from pathlib import Path

from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.graph import BackendError, Tensors

WORKING_FOLDER = Path(__file__).parents[3]
"""Python looks in the working folder first, and there a child finds this very `edge`."""


def command_for(main: Callable[[], None], *arguments: str) -> list[str]:
    program = f"from {main.__module__} import {main.__name__}; {main.__name__}()"
    return [sys.executable, "-c", program, *arguments]


class ChildGraph:
    """For a step down in flight.

    JetPack 6's ONNX Runtime holds Python's lock for the seconds that it takes to load a graph, and
    in the station's own process that would freeze the flight loop.
    """

    backend = CpuGraph.backend

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._child = subprocess.Popen(
            command_for(serve, str(path.absolute())),
            cwd=WORKING_FOLDER,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the station, which still has a frame to finish.
        )
        weakref.finalize(self, self._child.__exit__, None, None, None)

    def run(self, inputs: Tensors) -> Tensors:
        assert self._child.stdin
        assert self._child.stdout
        with self._lock:
            try:
                pickle.dump(inputs, self._child.stdin)
                self._child.stdin.flush()
                outputs: Tensors = pickle.load(self._child.stdout)
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                raise BackendError("the CPU's process ended; memory may be short") from error
        return outputs


def serve() -> None:
    """Answers until the station closes the pipe, as it does by ending."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints stays out of the answers.
    graph = CpuGraph(Path(sys.argv[1]))
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(graph.run(pickle.load(sys.stdin.buffer)), answers)
        answers.flush()
