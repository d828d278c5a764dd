"""A campaign in people's browsers: on the workspace's own server, or in projects on a Label Studio server.

The public names are listed in `__init__.pyi`, and imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
