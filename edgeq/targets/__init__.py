"""The places where a model runs: the reference, the host, microcontrollers and FPGAs."""
