"""Runs a TensorRT engine."""

from __future__ import annotations

import threading
from collections.abc import Callable
from types import ModuleType

import numpy as np

from edge.vision.backends.builder import trt_logger
from edge.vision.backends.device import Buffer, Device, Stream
from edge.vision.backends.graph import BackendError, Tensors, TensorSpec, WrongAnswers, check_inputs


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
        self._captured: object | None = None
        # TensorRT allocates during its first run, which a recording does not allow.
        self._queue_inputs(self._stream, {name: each.host for name, each in self._inputs.items()})
        self._finish(lambda: self._execute(self._stream))
        self._captured = self._stream.capture(lambda: self._execute(self._stream))

    @property
    def captured(self) -> bool:
        """Whether the engine's kernels are launched all at once, as a CUDA graph."""
        return self._captured is not None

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
            return self._answer(inputs, lambda: None)

    def run_after(self, first: GpuGraph, inputs: Tensors, others: Tensors) -> Tensors:
        """Run `first` on `inputs`, then this engine with `first`'s output as its `pixels`."""
        [link] = first._outputs.values()
        check_inputs(first.input_specs, inputs)
        check_inputs(self.input_specs, {"pixels": link.host, **others})

        def queue_first() -> None:
            first._queue_inputs(self._stream, inputs)
            first._execute(self._stream)
            self._stream.pass_on(link, self._inputs["pixels"])

        with first._lock, self._lock:
            return self._answer(others, queue_first)

    def _answer(self, inputs: Tensors, queue_first: Callable[[], None]) -> Tensors:
        def queue() -> None:
            queue_first()
            self._queue_inputs(self._stream, inputs)
            self._execute(self._stream)
            for buffer in self._outputs.values():
                self._stream.download(buffer)

        self._finish(queue)
        outputs = {name: buffer.host.copy() for name, buffer in self._outputs.items()}
        for name, output in outputs.items():
            # A NaN fails every comparison, so an overflow would pass for a healthy tile.
            if output.dtype.kind == "f" and not np.isfinite(output).all():
                raise WrongAnswers(f"the engine's {name} is not finite")
        return outputs

    def _finish(self, queue: Callable[[], None]) -> None:
        try:
            queue()
        finally:
            # Even after a failure, queued copies may still be using the buffers.
            self._stream.wait()

    def _queue_inputs(self, stream: Stream, inputs: Tensors) -> None:
        for name, array in inputs.items():
            np.copyto(self._inputs[name].host, array)
            stream.upload(self._inputs[name])

    def _execute(self, stream: Stream) -> None:
        if self._captured is not None:
            stream.launch(self._captured)
        elif not self._context.execute_async_v3(int(stream.handle)):
            raise BackendError("TensorRT could not run the engine")
