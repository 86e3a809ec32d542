"""The few CUDA runtime calls that running an engine needs."""

import ctypes
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.vision.backends.graph import BackendError, TensorSpec


class Device:
    """The first GPU, reached through `cuda.bindings.runtime`."""

    def __init__(self, cudart: ModuleType) -> None:
        self.cudart = cudart
        if self.call("cudaGetDeviceCount") == 0:
            raise BackendError("CUDA finds no GPU")

    def call(self, function: str, *arguments: Any) -> Any:
        try:
            status, *values = getattr(self.cudart, function)(*arguments)
        except RuntimeError as error:  # how JetPack 6's bindings report a missing driver
            raise BackendError(f"{function} failed: {error}") from error
        if status != self.cudart.cudaError_t.cudaSuccess:
            raise BackendError(f"{function} failed with {status.name}")
        return values[0] if values else None

    def identity(self) -> list[str]:
        """What an engine built here depends on."""
        gpu = self.call("cudaGetDeviceProperties", 0)
        return [
            repr(gpu.name),
            f"compute capability {gpu.major}.{gpu.minor}",
            f"driver {self.call('cudaDriverGetVersion')}",
            f"runtime {self.call('cudaRuntimeGetVersion')}",
        ]


@dataclass(frozen=True)
class Buffer:
    """One tensor's device memory, with a pinned staging array on the host."""

    host: NDArray[Any]
    device_address: int


class Stream:
    """A CUDA stream and the memory used on it, all freed when the stream is dropped."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._cleanup = ExitStack()
        # At exit the driver frees everything, and may already be unloading.
        weakref.finalize(self, self._cleanup.close).atexit = False
        self.handle = device.call("cudaStreamCreateWithFlags", device.cudart.cudaStreamNonBlocking)
        self._cleanup.callback(device.cudart.cudaStreamDestroy, self.handle)

    def allocate(self, spec: TensorSpec) -> Buffer:
        size_bytes = int(np.prod(spec.shape)) * spec.dtype.itemsize
        host_address = self._device.call("cudaMallocHost", size_bytes)
        self._cleanup.callback(self._device.cudart.cudaFreeHost, host_address)
        device_address = self._device.call("cudaMalloc", size_bytes)
        self._cleanup.callback(self._device.cudart.cudaFree, device_address)
        memory = (ctypes.c_byte * size_bytes).from_address(int(host_address))
        host = np.ctypeslib.as_array(memory).view(spec.dtype).reshape(spec.shape)
        host.fill(0)
        return Buffer(host, int(device_address))

    def upload(self, buffer: Buffer) -> None:
        kind = self._device.cudart.cudaMemcpyKind.cudaMemcpyHostToDevice
        self._copy(buffer.device_address, buffer.host.ctypes.data, buffer.host.nbytes, kind)

    def download(self, buffer: Buffer) -> None:
        kind = self._device.cudart.cudaMemcpyKind.cudaMemcpyDeviceToHost
        self._copy(buffer.host.ctypes.data, buffer.device_address, buffer.host.nbytes, kind)

    def pass_on(self, source: Buffer, target: Buffer) -> None:
        kind = self._device.cudart.cudaMemcpyKind.cudaMemcpyDeviceToDevice
        self._copy(target.device_address, source.device_address, target.host.nbytes, kind)

    def capture(self, enqueue: Callable[[], None]) -> Any | None:
        """Record what `enqueue` queues as a CUDA graph, or give None if it cannot be recorded."""
        device, cudart = self._device, self._device.cudart
        # Thread-local, so that another thread's allocation does not spoil the recording.
        mode = cudart.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        try:
            device.call("cudaStreamBeginCapture", self.handle, mode)
            try:
                enqueue()
            finally:
                recording = device.call("cudaStreamEndCapture", self.handle)
                self._cleanup.callback(cudart.cudaGraphDestroy, recording)
            launchable = device.call("cudaGraphInstantiate", recording, 0)
        except BackendError:
            cudart.cudaGetLastError()  # Clears it, or TensorRT's next call would report it.
            return None
        self._cleanup.callback(cudart.cudaGraphExecDestroy, launchable)
        return launchable

    def launch(self, captured: Any) -> None:
        self._device.call("cudaGraphLaunch", captured, self.handle)

    def wait(self) -> None:
        self._device.call("cudaStreamSynchronize", self.handle)

    def _copy(self, target: int, source: int, size_bytes: int, kind: Any) -> None:
        self._device.call("cudaMemcpyAsync", target, source, size_bytes, kind, self.handle)
