"""The decoders of the paper's Table 1."""
