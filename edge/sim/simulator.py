"""Runs the vehicle on a socket, in real time or faster."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from edge.link.mavlink import Message
from edge.sim.card import Shot
from edge.sim.downloads import http_server
from edge.sim.options import SimOptions
from edge.sim.radio import Air, Port
from edge.sim.vehicle import Heard, TrueState, Vehicle

_TICK_S = 0.01
_MAX_CATCH_UP_S = 1.0


class Simulator:
    """A context manager. Every method is safe to call from any thread."""

    def __init__(self, options: SimOptions) -> None:
        self.options = options
        self._vehicle = Vehicle(options, start_utc_s=time.time())
        self.field = self._vehicle.field
        self.imagery = self._vehicle.card.canopy.leaves.imagery
        self._up: Air[Message] = Air(options.loss, options.jitter_s, f"up {options.seed}")
        self._down: Air[bytes] = Air(options.loss, options.jitter_s, f"down {options.seed}")
        self._lock = threading.RLock()
        self._stopping = threading.Event()
        self._cleanup = ExitStack()
        self._failure: Exception | None = None

    def __enter__(self) -> Simulator:
        with ExitStack() as cleanup:
            port = Port(self.options.address, self._vehicle.bus.codec)
            cleanup.callback(port.close)
            if self.options.transfer == "http":
                server = cleanup.enter_context(http_server(self._vehicle.card))
                self._vehicle.camera.url_prefix = f"http://127.0.0.1:{server.server_port}"
                threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
                cleanup.callback(server.shutdown)
            flight = threading.Thread(target=self._run, args=(port,), name="sim", daemon=True)
            flight.start()
            cleanup.callback(flight.join)
            cleanup.callback(self._stopping.set)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        if self._failure:
            raise self._failure

    @contextmanager
    def control(self) -> Iterator[Vehicle]:
        """The vehicle, held still: `with sim.control() as drone: drone.switch_mode("return")`."""
        with self._lock:
            yield self._vehicle

    @property
    def state(self) -> TrueState:
        with self._lock:
            return self._vehicle.state

    @property
    def ready(self) -> bool:
        return self._vehicle.ready

    @property
    def track(self) -> list[TrueState]:
        with self._lock:
            return self._vehicle.track

    @property
    def shots(self) -> list[Shot]:
        with self._lock:
            return self._vehicle.shots

    @property
    def commands(self) -> list[Heard]:
        with self._lock:
            return self._vehicle.commands

    def cut_link(self) -> None:
        """Stop MAVLink both ways. The pilot's radio and ground station are not on this link."""
        self._up.loss = self._down.loss = 1.0

    def restore_link(self) -> None:
        self._up.loss = self._down.loss = self.options.loss

    def wait_until(self, condition: Callable[[], object], timeout_s: float = 60.0) -> None:
        """Wait, in real seconds. Raises TimeoutError, or whatever stopped the simulator."""
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            if self._stopping.wait(0.02):
                raise self._failure or RuntimeError("The simulator has stopped.")
            if time.monotonic() > deadline_s:
                raise TimeoutError(f"Still waiting after {timeout_s} s, at {self.state}")

    def _run(self, port: Port) -> None:
        started_s = time.monotonic()
        try:
            while not self._stopping.is_set():
                due_s = (time.monotonic() - started_s) * self.options.speedup
                if self._tick(port, due_s):
                    port.wait(_TICK_S)
        except Exception as error:
            self._failure = error
            self._stopping.set()

    def _tick(self, port: Port, due_s: float) -> bool:
        """Fly on towards the given time, and say whether it was reached."""
        vehicle = self._vehicle
        with self._lock:
            behind_s = due_s - vehicle.bus.now_s
            most_s = _MAX_CATCH_UP_S * self.options.speedup
            sent = vehicle.step(min(behind_s, most_s))
            for message in self._up.carry(vehicle.bus.now_s, port.read()):
                sent += vehicle.handle(message)
            packets = [bytes(message.get_msgbuf()) for message in sent]
            port.write(self._down.carry(vehicle.bus.now_s, packets))
        return behind_s <= most_s
