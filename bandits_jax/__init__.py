"""A batch simulator for bandits with expert advice, and for trading reward against error.

Names load on first use, so the kernels never pull in Hydra, xarray or matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
