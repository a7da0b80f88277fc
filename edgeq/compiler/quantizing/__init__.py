"""`edgeq quantize` and `Calibrator`: they feed the quantizer with data, and evaluate its work."""
