"""Neural networks with 1-bit weights and 2-bit activations on microcontrollers.

__init__.pyi lists the public names, and every submodule is private. Each name is imported when
it is first used, so that `import edgeq` and `edgeq --help` stay quick.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
