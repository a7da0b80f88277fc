"""The largest models that edgeq takes. They hold any board's, and fit in 2 GiB here."""

MODEL_BYTES = 2**27
"""The bytes of the file, with its external data."""
NODES = 20_000
CONSTANT_ELEMENTS = 2**24
"""The elements of one constant. As weights of one bit, they fill 2 MiB of flash."""
TENSOR_ELEMENTS = 2**23
"""The elements of any other tensor, for one sample."""
TOTAL_ELEMENTS = 2**26
"""The elements of all the constants and tensors that the nodes make."""
OPERATIONS = 2**35
"""The multiplications, additions or comparisons under all windows, for one sample."""
