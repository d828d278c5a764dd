"""Agreement between annotators, and consensus labels, for votes in memory or for anyone's label files.

The public names are listed in `__init__.pyi`, and imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
