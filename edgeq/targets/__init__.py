"""The places where a model runs: the reference, the host, microcontrollers and FPGAs."""

from edgeq.targets.choice import load_target, target_of
from edgeq.targets.local import HOST, REFERENCE
from edgeq.targets.target import Target

__all__ = ["HOST", "REFERENCE", "Target", "load_target", "target_of"]
