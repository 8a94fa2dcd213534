"""The sizes that every world has. This module loads no JAX, so that help is quick."""

import dataclasses


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sizes:
    arms: int = 4
    experts: int = 4
    steps: int = 1000
