"""The behaviour versions of the built-ins. Results join only if their versions are the same.

Raise one whenever a change would make a saved seed come out differently, beyond rounding.
"""

from bandits_jax.core.algorithm import is_built_in
from bandits_jax.core.totals import LONG_RUN

LONG_RUN_VERSION = 2
"""The least version of a run that is long enough for its sums to be compensated."""

CLASS_VERSIONS = {"PooledCMAB": 2}
"""By the name of a world, learner or allocator, as in `{"MetaCMAB": 2}`; one left out is at 1."""


def experiment_version(version: int, steps: int) -> int:
    return max(version, LONG_RUN_VERSION * (steps > LONG_RUN))


def version_of(algorithm: object) -> int:
    """Raising a class's version raises that of every class derived from it, the user's too."""
    bases = filter(is_built_in, type(algorithm).__mro__)
    return 1 + sum(CLASS_VERSIONS.get(base.__name__, 1) - 1 for base in bases)
