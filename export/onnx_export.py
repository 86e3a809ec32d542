"""The one export path, from a trained network to a small ONNX file."""

import hashlib
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from edge.vision.backbone import download_weights, sha256_of
from edge.vision.bundle import reference_figures, reference_tile
from edge.vision.manifest import Backbone, GraphFile
from edge.vision.sensors import NO_SENSORS
from export.enhancement.graph import OPSET
from export.networks.network import Network

_LEAST_HALVED_SIZE = 4096


def export_network(network: Network, batch: int, temperature: float, path: Path) -> GraphFile:
    tile = torch.from_numpy(reference_tile())
    inputs = {"pixels": tile}
    if network.reads_sensors:
        inputs["sensors"] = torch.from_numpy(NO_SENSORS.encoded())[None]
    with torch.no_grad():
        reference = reference_figures(network(**inputs).numpy())
    model = _traced(network, {name: torch.cat([each] * batch) for name, each in inputs.items()})
    backbone = None if network.ships_whole else _leave_out_published(model, network.published)
    _store_as_half(model)
    _shorten_names(model)
    onnx.checker.check_model(model)
    onnx.save(model, path)
    return GraphFile(
        sha256=sha256_of(path),
        batch=batch,
        reference=tuple(reference.round(4)),
        temperature=temperature,
        backbone=backbone,
        reads_sensors=network.reads_sensors,
    )


def _traced(network: Network, inputs: dict[str, torch.Tensor]) -> onnx.ModelProto:
    stream = io.BytesIO()
    with warnings.catch_warnings():
        # The tracer warns that shapes become constants, which is what TensorRT wants.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            stream,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=["logits"],
            opset_version=OPSET,
            # Folding would transpose the published weights, and they could not be left out.
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_model_from_string(stream.getvalue())


def _leave_out_published(model: onnx.ModelProto, timm_name: str) -> Backbone:
    """Turns each weight that equals a published one into an input, for the station to fill."""
    repository = f"timm/{timm_name}"
    weights = download_weights(repository)
    keys = {_identity(array): key for key, array in load_file(weights).items()}
    tensors = {}
    for weight in list(model.graph.initializer):
        if key := keys.get(_identity(numpy_helper.to_array(weight))):
            tensors[weight.name] = key
            stand_in = helper.make_tensor_value_info(weight.name, weight.data_type, weight.dims)
            model.graph.input.append(stand_in)
            model.graph.initializer.remove(weight)
    return Backbone(repository=repository, sha256=sha256_of(weights), tensors=tensors)


def _identity(array: np.ndarray) -> tuple[tuple[int, ...], bytes]:
    return array.shape, hashlib.sha256(array.tobytes()).digest()


def _store_as_half(model: onnx.ModelProto) -> None:
    """Halves the file. A cast restores 32 bits on loading, so all arithmetic stays in them."""
    for weight in model.graph.initializer:
        array = numpy_helper.to_array(weight)
        if array.dtype == np.float32 and array.size >= _LEAST_HALVED_SIZE:
            cast = helper.make_node(
                "Cast", [f"{weight.name}.half"], [weight.name], to=TensorProto.FLOAT
            )
            weight.CopyFrom(numpy_helper.from_array(array.astype(np.float16), cast.input[0]))
            model.graph.node.insert(0, cast)


def _shorten_names(model: onnx.ModelProto) -> None:
    """The tracer's names for values run to a megabyte."""
    short: dict[str, str] = {}
    for node in model.graph.node:
        node.ClearField("name")
        short |= {name: f"v{len(short)}.{n}" for n, name in enumerate(node.output) if "/" in name}
        node.input[:] = [short.get(name, name) for name in node.input]
        node.output[:] = [short.get(name, name) for name in node.output]
