"""A tree of boxes in the context, each with its own meta-CMAB."""

from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.backend import stored
from bandits_jax.core.hyperparameters import require_choices
from bandits_jax.core.policies import first_best
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.errors import require
from bandits_jax.learners.boxes import Boxes, all_boxes, shape_count
from bandits_jax.learners.local import (
    FLAT,
    IN_BOUNDS,
    context_of,
    coordinates,
    copies,
    policies_at,
    require_context,
    updated_at,
)
from bandits_jax.learners.meta_cmab import MetaCMAB

USUAL_SHAPES, MOST_SHAPES = 200, 5000
NO_CUT = -1


class Forest(NamedTuple):
    """Every box that the tree can reach, kept current."""

    flats: Any
    scores: Float[Array, " boxes"]
    counts: Float[Array, " boxes"]
    cuts: Int[Array, " boxes"]
    """The coordinate in which each box has been cut for good."""


class ExpertiseTree(Learner):
    """Let the flat learner of one box around the context act, chosen by cutting while that pays.

    A box scores Q = Σ (r - ½)·π(a)/p(a) over the steps inside it, with π its own learner's policy.
    From the whole cube, the tree takes the cut with the largest Q_left + Q_right, among those with
    two steps on each side, for as long as that exceeds the box's own Q.

    Attributes:
        incremental: Whether a cut once taken stays.
        cuts: The authors cut at deciles, which miss borders at ¼ and ¾; halves do not.
        depth: The most cuts on a path. By default it is the largest from 2 to 6 at which a step
            updates at most 200 boxes.
        flat: The learner of each box.

    Examples:
        >>> bj.check_learner(bj.ExpertiseTree(depth=2))

    References:
        The code `axelabels/ExpertiseTrees`.
    """

    incremental: bool = False
    cuts: Literal["deciles", "halves"] = "deciles"
    depth: int | None = None
    flat: MetaCMAB = FLAT

    def check(self, problem: Problem) -> None:
        require_choices(self)
        require_context(problem)
        self.flat.check(problem)
        depth = self._depth(problem)
        fits = 1 <= depth <= 12 and shape_count(coordinates(problem), depth) <= MOST_SHAPES
        require(
            fits, "depth", depth, f"from 1 to 12, with at most {MOST_SHAPES} boxes around a context"
        )

    def init(self, problem: Problem) -> Forest:
        count = self._boxes(problem).total
        nothing = jnp.zeros(count)
        return Forest(copies(self.flat, problem, count), nothing, nothing, jnp.full(count, NO_CUT))

    def act(
        self, state: Forest, round: Round, noise: tuple
    ) -> tuple[Float[Array, " arms"], Float[Array, " arms"]]:
        around, leaf, _ = self._path(state, round)
        probabilities = policies_at(self.flat, state.flats, around, round)[leaf]
        return probabilities, probabilities

    def update(
        self,
        state: Forest,
        round: Round,
        memo: Float[Array, " arms"],
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Forest:
        around, _, cuts = self._path(state, round)
        chances = policies_at(self.flat, state.flats, around, round)[:, arm]
        return Forest(
            updated_at(self.flat, state.flats, around, round, arm, reward),
            state.scores.at[around].add((reward - 0.5) * chances / memo[arm], **IN_BOUNDS),
            state.counts.at[around].add(1, **IN_BOUNDS),
            state.cuts.at[around].set(cuts, **IN_BOUNDS) if self.incremental else state.cuts,
        )

    def _path(self, state: Forest, round: Round) -> tuple[Array, Array, Array]:
        """The boxes around the context, the place of the one that acts, and the cuts on the way."""
        boxes = self._boxes(round.problem)
        around = stored(boxes.holding(context_of(round)))
        children, others = jnp.array(boxes.children), boxes.other_sides(around)
        shape, cuts = jnp.zeros((), int), state.cuts[around]
        for _ in range(boxes.depth):
            halves = jnp.stack([around[children[shape]], others[shape]])
            eligible = (state.counts[halves] >= 2).all(0)
            gains = jnp.where(eligible, state.scores[halves].sum(0), -jnp.inf)
            best = jnp.where(gains.max() > state.scores[around[shape]], first_best(gains), NO_CUT)
            cut = jnp.where(cuts[shape] == NO_CUT, best, cuts[shape])
            cuts = (
                jnp.where(jnp.arange(len(cuts)) == shape, cut, cuts) if self.incremental else cuts
            )
            shape = stored(jnp.where(cut == NO_CUT, shape, children[shape, cut]))
        return around, shape, cuts

    def _boxes(self, problem: Problem) -> Boxes:
        parts = 10 if self.cuts == "deciles" else 1
        return all_boxes(coordinates(problem), self._depth(problem), parts)

    def _depth(self, problem: Problem) -> int:
        affordable = (
            x for x in range(6, 2, -1) if shape_count(coordinates(problem), x) <= USUAL_SHAPES
        )
        return next(affordable, 2) if self.depth is None else self.depth
