"""Thompson sampling over experts, with counts that fade."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from bandits_jax.core.draws import BetaNoise, beta, beta_noise
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.totals import Total
from bandits_jax.errors import require
from bandits_jax.learners.meta_mab import Counts, follow_best


class DiscountedTS(Learner):
    """Follow the expert with the largest draw from Beta(1 + S, 1 + F).

    Each reward r multiplies every S and F by 1 - decay, then adds r and 1 - r to that expert's.

    Attributes:
        decay: The share of the past that each reward wipes out.

    Examples:
        >>> bj.check_learner(bj.DiscountedTS())

    References:
        The code `axelabels/CDM_NONSTAT`.
    """

    decay: float = 0.05

    def check(self, problem: Problem) -> None:
        require(0 <= self.decay <= 1, "decay", self.decay, "from 0 to 1")

    def init(self, problem: Problem) -> Counts:
        nothing = Total.of(jnp.zeros(problem.experts), problem.steps)
        return Counts(nothing, nothing)

    def noise(self, key: PRNGKeyArray, problem: Problem) -> BetaNoise:
        return beta_noise(key, problem.rows)

    def act(
        self, state: Counts, round: Round, noise: BetaNoise
    ) -> tuple[Float[Array, " arms"], Int[Array, ""]]:
        wins, losses = (1 + round.gather(count.value) for count in state)
        return follow_best(round, beta(noise, wins, losses))

    def update(
        self,
        state: Counts,
        round: Round,
        memo: Int[Array, ""],
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Counts:
        faded = Counts._make(count.plus(-self.decay * count.value) for count in state)
        return faded.after(round, memo, reward)

    def expert_weights(self, state: Counts, problem: Problem) -> Float[Array, " experts"]:
        """The posterior mean reward of following each expert."""
        return (1 + state.wins.value) / (2 + state.wins.value + state.losses.value)
