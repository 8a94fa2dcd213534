"""Thompson sampling over experts (Abels et al., Algorithm 4)."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from bandits_jax.core.draws import BetaNoise, beta, beta_noise
from bandits_jax.core.policies import first_best, greedy
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.totals import Total
from bandits_jax.errors import require


class Counts(NamedTuple):
    wins: Total
    losses: Total

    def after(self, round: Round, row: Int[Array, ""], reward: Float[Array, ""]) -> "Counts":
        followed = jnp.arange(len(round.advice)) == row
        return Counts(
            round.credit(self.wins, followed * reward),
            round.credit(self.losses, followed * (1 - reward)),
        )


def follow_best(
    round: Round, draws: Float[Array, " rows"]
) -> tuple[Float[Array, " arms"], Int[Array, ""]]:
    """The policy and the row of the expert who has the largest draw among those present."""
    followed = first_best(jnp.where(round.present, draws, -1))
    # With nobody present this is an absent row, whose policy is uniform.
    return greedy(round.advice[followed]), followed


class MetaMAB(Learner):
    """Follow the expert with the best draw from Beta(wins + M·c, losses + M·(1 - c)).

    Wins and losses start at 1, and the reward r adds r and 1 - r to those of the expert followed.
    Confidence c is averaged over the arms; without it, the terms in M are left out.

    Attributes:
        confidence_weight: M: how many rounds of evidence an expert's confidence is worth.
        random_expert: Whether it may also follow an expert who is uniform and half confident.

    Examples:
        >>> learner, problem = bj.MetaMAB(), bj.Problem(arms=2, experts=2, steps=100)
        >>> state, round = learner.init(problem), bj.Round.of(problem, [[0.2, 0.9], [0.7, 0.1]])
        >>> followed, arm, reward = jnp.array(0), jnp.array(1), jnp.array(1.0)
        >>> state = learner.update(state, round, followed, arm, reward)
        >>> [f"{x:.2f}" for x in learner.expert_weights(state, problem)]
        ['0.67', '0.50']

    References:
        Abels et al., *Dealing with Expert Bias in Collective Decision-Making*, Algorithm 4.
    """

    confidence_weight: float = 100.0
    random_expert: bool = True

    def check(self, problem: Problem) -> None:
        weight = self.confidence_weight
        require(weight >= 0, "confidence_weight", weight, "at least 0")

    def init(self, problem: Problem) -> Counts:
        ones = Total.of(jnp.ones(problem.experts + self.random_expert), problem.steps)
        return Counts(ones, ones)

    def noise(self, key: PRNGKeyArray, problem: Problem) -> BetaNoise:
        return beta_noise(key, problem.rows + self.random_expert)

    def act(
        self, state: Counts, round: Round, noise: BetaNoise
    ) -> tuple[Float[Array, " arms"], Int[Array, ""]]:
        round = self._panel(round)
        wins, losses = round.gather(state.wins.value), round.gather(state.losses.value)
        if round.confidence is not None:
            confidence = round.confidence.mean(1)
            wins = wins + self.confidence_weight * confidence
            losses = losses + self.confidence_weight * (1 - confidence)
        return follow_best(round, beta(noise, wins, losses))

    def update(
        self,
        state: Counts,
        round: Round,
        memo: Int[Array, ""],
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Counts:
        return state.after(self._panel(round), memo, reward)

    def expert_weights(self, state: Counts, problem: Problem) -> Float[Array, " experts"]:
        """The posterior mean reward of following each expert."""
        wins, losses = state.wins.value, state.losses.value
        return (wins / (wins + losses))[: problem.experts]

    def _panel(self, round: Round) -> Round:
        return round.with_random_expert() if self.random_expert else round
