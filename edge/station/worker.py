"""A thread that does one job over and over, and can say whether it still does."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import NoReturn

log = logging.getLogger(__name__)


class Worker:
    """`step` must return within `patience_s`. An exception ends the worker, and so the station."""

    def __init__(self, name: str, step: Callable[[], None], patience_s: float) -> None:
        self.name = name
        self._step = step
        self._patience_s = patience_s
        self._stepped_s = time.monotonic()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def __enter__(self) -> "Worker":
        self._stepped_s = time.monotonic()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(timeout=3.0)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive() and time.monotonic() - self._stepped_s < self._patience_s

    def _run(self) -> None:
        try:
            while not self._stopping.is_set():
                self._step()
                self._stepped_s = time.monotonic()
        except Exception:
            log.exception("The %s worker failed.", self.name)


def end_process(status: int) -> NoReturn:
    """Exit, once everything has been saved, without waiting for a model to load or to answer.

    Python's own shutdown would kill such a thread inside C++, and that aborts the process.
    """
    if threading.active_count() == 1:
        sys.exit(status)
    logging.shutdown()
    os._exit(status)
