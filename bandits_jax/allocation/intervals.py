"""Confidence intervals that allow for adaptive sampling.

They are Wilson's for outcomes of two values, and otherwise Student's made longer on the side
of the skew. An allocator leaves an unlucky arm before its mean recovers, so both use a critical
value above the usual one, by an amount that was set by simulation.
"""

from statistics import NormalDist
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Int

from bandits_jax.allocation.objective import Arms, Scalar
from bandits_jax.allocation.pooling import pooled_skew, stds_with_surprises
from bandits_jax.allocation.protocol import View

MISS = 0.05
Z = NormalDist().inv_cdf(1 - MISS / 2)
WIDENING, EVENTS_FOR_FULL_WIDENING = 0.3, 10
WILSON_PER_NEGLECT, LEAD_PER_NEGLECT = 0.15, 0.05
FEW_EVENTS = 5
OUTCOMES_FOR_OWN_SKEW = 30


class Binary(NamedTuple):
    """The only two outcomes: `low`, measured as a view's centred means are, and `low + gap`."""

    low: Scalar
    gap: Scalar


def margins(view: View, binary: Binary | None, z: Arms | float = Z) -> tuple[Arms, Arms]:
    """How far each arm's interval reaches below and above its mean, for the normal quantile z."""
    if binary is None:
        return _skewed_student(view, z)
    counts = view.observed
    highs = jnp.round(counts * (view.centred - binary.low) / binary.gap)
    # Where one value is rare, Wilson's interval already leans far from an unlucky rate.
    events = jnp.clip(jnp.minimum(highs, counts - highs), 2, EVENTS_FOR_FULL_WIDENING)
    rate = highs.sum() / counts.sum()
    q = z + WIDENING * events / EVENTS_FOR_FULL_WIDENING
    q += WILSON_PER_NEGLECT * (4 * rate * (1 - rate)) ** 2 * _neglect(view)
    below, above = (_wilson_below(x, counts, z, q) for x in (highs, counts - highs))
    return binary.gap * below, binary.gap * above


def least_leads(view: View, binary: Binary | None, control: Int[Array, ""] | int) -> Arms:
    """Lower bounds on each mean less the control's, meant to hold all at once 95% of the time.

    Newcombe's rule joins two arms' margins, and Bonferroni's allows for the choice of an arm. It
    divides by all K arms, since adaptive sampling adds most false alarms where arms are few.
    """
    z = NormalDist().inv_cdf(1 - MISS / max(len(view.pulls), 2))
    below, above = margins(view, binary, z + LEAD_PER_NEGLECT * _neglect(view))
    return view.centred - view.centred[control] - jnp.hypot(below, above[control])


def _neglect(view: View) -> Arms:
    """ln of an even share over an arm's own: the longer it was left, the likelier by bad luck."""
    return jnp.log(jnp.maximum(view.observed.mean() / view.observed, 1))


def _wilson_below(events: Arms, counts: Arms, z: Arms | float, q: Arms) -> Arms:
    """The rate of the events, less the lower end of its interval at the critical value q."""
    spread = jnp.sqrt(events * (counts - events) / counts + q**2 / 4)
    wilson = (q**2 * (events / counts - 0.5) + q * spread) / (counts + q**2)
    # Wilson's end is too high for a few events, where Byar's form of Poisson's takes over.
    some = jnp.maximum(events, 1)
    poisson = events * jnp.maximum(1 - 1 / (9 * some) - z / (3 * jnp.sqrt(some)), 0) ** 3
    few = jnp.where(events <= FEW_EVENTS, (events - poisson) / counts, 0)
    return jnp.where(events > 0, jnp.maximum(wilson, few), 0)


def _skewed_student(view: View, z: Arms | float) -> tuple[Arms, Arms]:
    counts, stds = view.observed, stds_with_surprises(view, z**2)
    q = _student(z, counts - 1) + WIDENING
    plain = jnp.where(stds > 0, q * stds / jnp.sqrt(counts), jnp.inf)
    own = jnp.where(view.stds > 0, counts / (counts + OUTCOMES_FOR_OWN_SKEW), 0)
    skews = own * view.skews + (1 - own) * pooled_skew(view)
    # A score interval, for a variance that grows by σγ for each unit that the mean does.
    lean = (z + WIDENING) * skews / (2 * jnp.sqrt(counts))
    longer = plain * (abs(lean) + jnp.sqrt(1 + lean**2))
    return jnp.where(lean < 0, longer, plain), jnp.where(lean > 0, longer, plain)


def _student(z: Arms | float, freedom: Arms) -> Arms:
    """Student's quantile for the normal one z, by Wallace's formula, which errs upward."""
    corrected = z * (8 * freedom + 3) / (8 * freedom + 1)
    return jnp.sqrt(freedom * jnp.expm1(corrected**2 / freedom))
