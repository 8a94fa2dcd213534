"""A yardstick that is told the true regions."""

from typing import Any

from jaxtyping import Array, Float, Int

from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.regions import Regions
from bandits_jax.errors import require
from bandits_jax.learners.local import (
    FLAT,
    context_of,
    copies,
    policies_at,
    updated_at,
)
from bandits_jax.learners.meta_cmab import MetaCMAB


class RegionOracle(Learner):
    """One flat learner for each true region of the context, in a world that has regions.

    Attributes:
        flat: The learner of each region.

    Examples:
        >>> bj.check_learner(bj.RegionOracle())

    References:
        The code `axelabels/ExpertiseTrees`.
    """

    flat: MetaCMAB = FLAT

    def check(self, problem: Problem) -> None:
        self.flat.check(problem)
        require(problem.regions is not None, "regions", None, "known, as in world=localized")

    def init(self, problem: Problem) -> Any:
        return copies(self.flat, problem, (problem.regions or Regions(1)).count)

    def act(self, state: Any, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        return policies_at(self.flat, state, _region(round), round)[0], None

    def update(
        self, state: Any, round: Round, memo: None, arm: Int[Array, ""], reward: Float[Array, ""]
    ) -> Any:
        return updated_at(self.flat, state, _region(round), round, arm, reward)


def _region(round: Round) -> Int[Array, " 1"]:
    return (round.problem.regions or Regions(1)).index(context_of(round))[None]
