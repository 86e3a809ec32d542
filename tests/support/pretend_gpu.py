"""A stand-in for the GPU, held to the real bindings' names and signatures.

Engines are really built, by TensorRT-RTX. Loading one needs a GPU, so here ONNX Runtime does the
arithmetic, on the addresses that it was given, and only when the stream is synchronised.
"""

import ctypes
import re
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np
import onnx
import tensorrt_rtx
from cuda.bindings import runtime as real_cudart

from edge.vision.backends.cpu import CpuGraph

SUCCESS = real_cudart.cudaError_t.cudaSuccess
HAS_DRIVER = real_cudart.cudaDriverGetVersion()[1] > 0
STREAM = 0x5EED
ENGINE_MAGIC = b"vtrt"
PARAMETER_TYPES = {"str": str, "Buffer": bytes, "SupportsInt": int, "int": int}


class HeldTo:
    """Passes on only the calls that the signature in the real class's docstring allows."""

    def __init__(self, real_class, **members):
        self._real_class = real_class
        self._members = members

    def __getattr__(self, name):
        real, member = getattr(self._real_class, name), self._members[name]
        if isinstance(real, property):
            return member
        parameters = re.search(rf"{name}\((self:.*)\) ->", real.__doc__)[1].split(", ")[1:]
        required = [re.split(r"[. ]", text)[-1] for text in parameters if " = " not in text]

        def call(*arguments):
            for argument, type_name in zip(arguments, required, strict=True):
                assert isinstance(argument, PARAMETER_TYPES[type_name])
            return member(*arguments)

        return call


class PretendGpu:
    def __init__(self, graph_path, bindings=tensorrt_rtx):
        self.graph_path = graph_path
        self.bindings = bindings
        self.properties = SimpleNamespace(name=b"Orin", major=8, minor=7)
        self.driver_version = 12060
        self.failing = set()
        """Names of the CUDA and TensorRT calls that fail."""
        self.distort = lambda output: output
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

    def _make_cudart(self):
        cudart = ModuleType("runtime")
        cudart.cudaError_t = real_cudart.cudaError_t
        cudart.cudaMemcpyKind = real_cudart.cudaMemcpyKind
        for name, action in {
            "cudaGetDeviceCount": lambda: 1,
            "cudaGetDeviceProperties": self._describe,
            "cudaDriverGetVersion": lambda: self.driver_version,
            "cudaRuntimeGetVersion": lambda: 12060,
            "cudaStreamCreate": self._create_stream,
            "cudaStreamDestroy": self._destroy_stream,
            "cudaStreamSynchronize": self._synchronize,
            "cudaMallocHost": lambda size: self._allocate(self.pinned, size),
            "cudaMalloc": lambda size: self._allocate(self.on_device, size),
            "cudaFreeHost": self.pinned.__delitem__,
            "cudaFree": self.on_device.__delitem__,
            "cudaMemcpyAsync": self._copy,
        }.items():
            setattr(cudart, name, self._cuda_function(name, action))
        return cudart

    def _cuda_function(self, name, action):
        real = getattr(real_cudart, name)

        def call(*arguments):
            if not HAS_DRIVER:
                real(*arguments)  # converts every argument, then reports the missing driver
            if name in self.failing:
                return (real_cudart.cudaError_t.cudaErrorUnknown, None)
            value = action(*arguments)
            return (SUCCESS,) if value is None else (SUCCESS, value)

        return call

    def _describe(self, index):
        assert all(hasattr(real_cudart.cudaDeviceProp, name) for name in vars(self.properties))
        return self.properties

    def _create_stream(self):
        self.streams += 1
        return real_cudart.cudaStream_t(STREAM)

    def _destroy_stream(self, stream):
        self.streams -= 1

    def _synchronize(self, stream):
        while self._queue:
            self._queue.pop(0)()

    def _allocate(self, pool, size):
        memory = np.full(size, 0xFF, np.uint8)
        pool[memory.ctypes.data] = memory
        return memory.ctypes.data

    def _copy(self, target, source, size, kind, stream):
        upward = kind == real_cudart.cudaMemcpyKind.cudaMemcpyHostToDevice
        host, device = (source, target) if upward else (target, source)
        assert size == self.pinned[host].size == self.on_device[device].size
        assert int(stream) == STREAM
        self._queue.append(lambda: ctypes.memmove(target, source, size))

    def _load(self, engine_bytes):
        if not engine_bytes.startswith(ENGINE_MAGIC):
            return None
        trt = self.bindings
        graph = onnx.load(self.graph_path, load_external_data=False).graph
        tensors = {item.name: item.type.tensor_type for item in (*graph.input, *graph.output)}
        shapes = {name: [d.dim_value or -1 for d in t.shape.dim] for name, t in tensors.items()}
        types = {onnx.TensorProto.FLOAT: trt.float32, onnx.TensorProto.UINT8: trt.uint8}
        inputs = [item.name for item in graph.input]
        addresses = {}

        def view(name):
            dtype = trt.nptype(types[tensors[name].elem_type])
            return self.on_device[addresses[name]].view(dtype).reshape(shapes[name])

        def compute():
            outputs = CpuGraph(self.graph_path).run({name: view(name) for name in inputs})
            for name, output in outputs.items():
                view(name)[...] = self.distort(output)

        def execute(stream):
            assert stream == STREAM
            if "execute_async_v3" in self.failing:
                return False
            self._queue.append(compute)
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
