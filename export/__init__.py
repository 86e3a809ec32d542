"""The workstation side: training and ONNX export."""
