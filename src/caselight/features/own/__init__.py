"""Features that a user brings: a checkpoint, an ONNX file or a Python function."""
