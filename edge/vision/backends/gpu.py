"""Runs a TensorRT engine."""

import threading
from types import ModuleType

import numpy as np

from edge.vision.backends.builder import trt_logger
from edge.vision.backends.device import Buffer, Device, Stream
from edge.vision.backends.graph import BackendError, Tensors, TensorSpec, check_inputs


class GpuGraph:
    backend = "tensorrt"

    def __init__(self, trt: ModuleType, device: Device, engine_bytes: bytes) -> None:
        self._runtime = trt.Runtime(trt_logger(trt))
        self._engine = self._runtime.deserialize_cuda_engine(engine_bytes)
        if self._engine is None:
            raise BackendError("TensorRT cannot load the engine")
        self._context = self._engine.create_execution_context()
        if self._context is None:
            raise BackendError("TensorRT cannot start the engine; the GPU may be out of memory")
        self._stream = Stream(device)
        self._lock = threading.Lock()
        self.input_specs: dict[str, TensorSpec] = {}
        self._inputs: dict[str, Buffer] = {}
        self._outputs: dict[str, Buffer] = {}
        for index in range(self._engine.num_io_tensors):
            self._bind(trt, self._engine.get_tensor_name(index))

    def _bind(self, trt: ModuleType, name: str) -> None:
        spec = TensorSpec(
            tuple(self._engine.get_tensor_shape(name)),
            np.dtype(trt.nptype(self._engine.get_tensor_dtype(name))),
        )
        if any(size < 1 for size in spec.shape):
            raise BackendError(f"{name} has no fixed shape: {spec}")
        buffer = self._stream.allocate(spec)
        if not self._context.set_tensor_address(name, buffer.device_address):
            raise BackendError(f"TensorRT refused the buffer for {name}")
        if self._engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT:
            self.input_specs[name] = spec
            self._inputs[name] = buffer
        else:
            self._outputs[name] = buffer

    def run(self, inputs: Tensors) -> Tensors:
        check_inputs(self.input_specs, inputs)
        with self._lock:
            try:
                self._enqueue(inputs)
            finally:
                # Even after a failure, queued copies may still be using the buffers.
                self._stream.wait()
            return {name: buffer.host.copy() for name, buffer in self._outputs.items()}

    def _enqueue(self, inputs: Tensors) -> None:
        for name, buffer in self._inputs.items():
            np.copyto(buffer.host, inputs[name])
            self._stream.upload(buffer)
        if not self._context.execute_async_v3(int(self._stream.handle)):
            raise BackendError("TensorRT could not run the engine")
        for buffer in self._outputs.values():
            self._stream.download(buffer)
