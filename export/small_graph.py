"""Exports a network of one input and one output, for any batch size."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn


def export_graph(network: nn.Module, example: Tensor, path: Path, takes: str, gives: str) -> None:
    with warnings.catch_warnings():
        # The older exporter needs no further package, and keeps an LSTM as one operator.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (example,),
            path,
            input_names=[takes],
            output_names=[gives],
            dynamic_axes={takes: {0: "batch"}, gives: {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
