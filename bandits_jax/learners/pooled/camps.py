"""What the advice alone shows of the panel, with no rewards: its vote and its main disagreement."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from bandits_jax.backend import stored, sum_last, sum_rows
from bandits_jax.core.protocol import Round


class Summary(NamedTuple):
    vote: Float[Array, " arms"]
    """The mean advice."""
    dissent: Float[Array, "rows arms"]
    """Each row's departure from it."""
    contrast: Float[Array, " arms"]
    """Their sum along the main disagreement."""
    balanced: Float[Array, " arms"]
    """The vote less the part that the contrast explains, so that no camp counts for its size."""


class Camps(NamedTuple):
    """Sums over the rounds so far, in which later ones count for more."""

    disagreement: Float[Array, " experts"]
    """Points along the first principal component of the dissent."""
    overlap: Float[Array, ""]
    """Of vote · contrast."""
    spread: Float[Array, ""]
    """Of contrast · contrast."""

    @classmethod
    def unknown(cls, experts: int) -> "Camps":
        return cls(jnp.zeros(experts), jnp.zeros(()), jnp.ones(()))

    @property
    def inverse_length(self) -> Float[Array, ""]:
        return stored(lax.rsqrt(sum_last(self.disagreement**2) + 1e-12))

    @property
    def tilt(self) -> Float[Array, ""]:
        """The vote's regression on the contrast."""
        return self.overlap / self.spread

    def summary(self, round: Round) -> Summary:
        vote = sum_rows(round.centred) / jnp.maximum(round.present.sum(), 1)
        dissent = (round.centred - vote[None]) * round.present[:, None]
        direction = stored(round.gather(self.disagreement) * self.inverse_length)
        contrast = sum_rows(direction[:, None], dissent)
        return Summary(vote, dissent, contrast, vote - self.tilt * contrast)

    def after(self, round: Round, arm: Int[Array, ""], count: Float[Array, ""]) -> "Camps":
        """One step of a power iteration, at the `count`-th reward."""
        (vote, dissent, contrast, _), kept = self.summary(round), count / (count + 1)
        # The faint term starts it off, in a way that does not depend on the experts' numbering.
        along = contrast + 1e-3 * (jnp.arange(len(vote)) == arm)
        return Camps(
            round.add(kept * self.disagreement, sum_last(dissent * along[None])),
            kept * self.overlap + sum_last(vote * contrast),
            kept * self.spread + sum_last(contrast**2),
        )
