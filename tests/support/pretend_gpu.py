"""A stand-in for the GPU, held to the real bindings' names and signatures.

Engines are really built, by TensorRT-RTX. Loading one needs a GPU, so here ONNX Runtime does the
arithmetic, on the addresses that it was given, and only when the stream is synchronised.
"""

import contextlib
import ctypes
import re
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import onnx
from cuda.bindings import runtime as real_cudart

from edge.vision.backends import builder
from edge.vision.backends.cpu import CpuGraph

SUCCESS = real_cudart.cudaError_t.cudaSuccess
STREAM = 0x5EED
ENGINE_MAGIC = b"vtrt"
PARAMETER_TYPES = {
    **dict.fromkeys(["int", "SupportsInt", "SupportsIndex"], int),
    **dict.fromkeys(["Buffer", "buffer"], bytes),
    "str": str,
    "bool": bool,
}


def _has_driver():
    try:
        return real_cudart.cudaDriverGetVersion()[1] > 0
    except RuntimeError:  # JetPack 6's bindings
        return False


HAS_DRIVER = _has_driver()


class HeldTo:
    """Passes on only the calls that the signature in the real class's docstring allows."""

    def __init__(self, real_class, **members):
        self._real_class = real_class
        self._members = members

    def __getattr__(self, name):
        real, member = getattr(self._real_class, name), self._members[name]
        if isinstance(real, property):
            return member

        def call(*arguments):
            assert_signature_allows(real, name, arguments)
            return member(*arguments)

        return call


def assert_signature_allows(real, name, arguments):
    signatures = re.findall(rf"{name}\((self:.*)\) ->", real.__doc__)
    assert any(_fits(each.split(", ")[1:], arguments) for each in signatures), real.__doc__


def _fits(parameters, arguments):
    required = [text for text in parameters if " = " not in text]
    return len(required) <= len(arguments) <= len(parameters) and all(
        _is_a(argument, re.split(r"[. :]", text.partition(" = ")[0])[-1])
        for argument, text in zip(arguments, parameters, strict=False)
    )


def _is_a(argument, type_name):
    kind = argument._real_class if isinstance(argument, HeldTo) else type(argument)
    if type_name in PARAMETER_TYPES:
        return issubclass(kind, PARAMETER_TYPES[type_name])
    return type_name in [each.__name__ for each in kind.__mro__]


class PretendGpu:
    def __init__(self, graph_path, bindings):
        self.graph_path = graph_path
        self.bindings = bindings
        self.properties = SimpleNamespace(name=b"Orin", major=8, minor=7)
        self.driver_version = 12060
        self.failing = set()
        """Names of the CUDA and TensorRT calls that fail."""
        self.distort = lambda output: output
        self.distorted = {"int8", "fp16", "fp32"}
        self.builds, self.calls = [], []
        self.last_error = False
        self._recording = None
        self.recordings = {}
        self.pinned, self.on_device, self.streams = {}, {}, 0
        self._queue = []
        self.cudart = self._make_cudart()
        self.tensorrt = ModuleType("tensorrt_rtx")
        vars(self.tensorrt).update(
            vars(bindings),
            __name__="tensorrt_rtx",
            __spec__=ModuleSpec("tensorrt", None),
            __version__="10.3.0",
            Runtime=lambda logger: HeldTo(bindings.Runtime, deserialize_cuda_engine=self._load),
        )

    def build(self, trt, graph_path, precision, folder):
        """An instant stand-in for `build_in_child`."""
        self.builds.append(precision)
        timings = folder / builder.TIMINGS
        timings.write_bytes((timings.read_bytes() if timings.exists() else b"") + b"+")
        (folder / builder.ENGINE).write_bytes(ENGINE_MAGIC + f"|{precision}|{graph_path}".encode())

    @property
    def held(self):
        return len(self.pinned) + len(self.on_device) + self.streams + len(self.recordings)

    def _make_cudart(self):
        cudart = ModuleType("runtime")
        names = "cudaError_t cudaMemcpyKind cudaStreamCaptureMode cudaStreamNonBlocking"
        vars(cudart).update({name: getattr(real_cudart, name) for name in names.split()})
        for name, action in {
            "cudaGetDeviceCount": lambda: 1,
            "cudaGetDeviceProperties": self._describe,
            "cudaDriverGetVersion": lambda: self.driver_version,
            "cudaRuntimeGetVersion": lambda: 12060,
            "cudaStreamCreateWithFlags": self._create_stream,
            "cudaStreamDestroy": self._destroy_stream,
            "cudaStreamSynchronize": self._synchronize,
            "cudaMallocHost": lambda size: self._allocate(self.pinned, size),
            "cudaMalloc": lambda size: self._allocate(self.on_device, size),
            "cudaFreeHost": self.pinned.__delitem__,
            "cudaFree": self.on_device.__delitem__,
            "cudaMemcpyAsync": self._copy,
            "cudaStreamBeginCapture": lambda stream, mode: setattr(self, "_recording", []),
            "cudaStreamEndCapture": self._end_capture,
            "cudaGraphInstantiate": lambda graph, flags: self._keep(
                real_cudart.cudaGraphExec_t, self.recordings[int(graph)]
            ),
            "cudaGraphLaunch": lambda graph, stream: self._queue.extend(
                self.recordings[int(graph)]
            ),
            "cudaGraphDestroy": lambda graph: self.recordings.__delitem__(int(graph)),
            "cudaGraphExecDestroy": lambda graph: self.recordings.__delitem__(int(graph)),
            "cudaGetLastError": lambda: setattr(self, "last_error", False),
        }.items():
            setattr(cudart, name, self._cuda_function(name, action))
        return cudart

    def _cuda_function(self, name, action):
        real = getattr(real_cudart, name)

        def call(*arguments):
            if not HAS_DRIVER:
                with contextlib.suppress(RuntimeError):
                    real(*arguments)  # converts every argument, then reports the missing driver
            self.calls.append(arguments[3].name if name == "cudaMemcpyAsync" else name)
            if name in self.failing:
                self.last_error = True
                if name == "cudaStreamEndCapture":
                    self._recording = None
                return (real_cudart.cudaError_t.cudaErrorUnknown, None)
            value = action(*arguments)
            return (SUCCESS,) if value is None else (SUCCESS, value)

        return call

    def _describe(self, index):
        assert all(hasattr(real_cudart.cudaDeviceProp, name) for name in vars(self.properties))
        return self.properties

    def _create_stream(self, flags):
        self.streams += 1
        return real_cudart.cudaStream_t(STREAM)

    def _destroy_stream(self, stream):
        self.streams -= 1

    def _end_capture(self, stream):
        recording, self._recording = self._recording, None
        return self._keep(real_cudart.cudaGraph_t, recording)

    def _keep(self, kind, recording):
        handle = max(self.recordings, default=0) + 1
        self.recordings[handle] = recording
        return kind(handle)

    def _enqueue(self, work):
        (self._queue if self._recording is None else self._recording).append(work)

    def _synchronize(self, stream):
        assert self._recording is None
        while self._queue:
            self._queue.pop(0)()

    def _allocate(self, pool, size):
        memory = np.full(size, 0xFF, np.uint8)
        pool[memory.ctypes.data] = memory
        return memory.ctypes.data

    def _copy(self, target, source, size, kind, stream):
        pools = {"Host": self.pinned, "Device": self.on_device}
        origin, destination = kind.name.removeprefix("cudaMemcpy").split("To")
        assert size == pools[origin][source].size == pools[destination][target].size
        assert int(stream) == STREAM
        self._enqueue(lambda: ctypes.memmove(target, source, size))

    def _load(self, engine_bytes):
        if not engine_bytes.startswith(ENGINE_MAGIC):
            return None
        trt = self.bindings
        precision, path = "fp32", self.graph_path
        if engine_bytes.startswith(ENGINE_MAGIC + b"|"):
            _, precision, path = engine_bytes.decode().split("|")
        arithmetic = cache(lambda: CpuGraph(Path(path)))
        graph = onnx.load(path, load_external_data=False).graph
        tensors = {item.name: item.type.tensor_type for item in (*graph.input, *graph.output)}
        shapes = {name: [d.dim_value or -1 for d in t.shape.dim] for name, t in tensors.items()}
        types = {onnx.TensorProto.FLOAT: trt.float32, onnx.TensorProto.UINT8: trt.uint8}
        inputs = [item.name for item in graph.input]
        addresses = {}

        def view(name):
            dtype = trt.nptype(types[tensors[name].elem_type])
            return self.on_device[addresses[name]].view(dtype).reshape(shapes[name])

        def compute():
            outputs = arithmetic().run({name: view(name) for name in inputs})
            for name, output in outputs.items():
                view(name)[...] = self.distort(output) if precision in self.distorted else output

        def execute(stream):
            assert stream == STREAM
            self.calls.append("execute_async_v3")
            step = "execute_async_v3" if self._recording is None else "capturing"
            if step in self.failing:
                return False
            self._enqueue(compute)
            return True

        context = HeldTo(
            trt.IExecutionContext,
            set_tensor_address=lambda name, address: addresses.update({name: address}) is None,
            execute_async_v3=execute,
        )
        modes = trt.TensorIOMode
        return HeldTo(
            trt.ICudaEngine,
            num_io_tensors=len(tensors),
            get_tensor_name=list(tensors).__getitem__,
            get_tensor_shape=lambda name: trt.Dims(shapes[name]),
            get_tensor_dtype=lambda name: types[tensors[name].elem_type],
            get_tensor_mode=lambda name: modes.INPUT if name in inputs else modes.OUTPUT,
            create_execution_context=lambda: (
                None if "create_execution_context" in self.failing else context
            ),
        )
