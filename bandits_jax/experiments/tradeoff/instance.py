"""The arms that the settings describe, prepared in float64."""

import hashlib
import logging
import math
from typing import Any, NamedTuple

import jax
import numpy as np
import xarray as xr
from jaxtyping import Float

from bandits_jax.allocation.arms import (
    AnyArms,
    BernoulliArms,
    Exact,
    GaussianArms,
    ResampledArms,
)
from bandits_jax.allocation.intervals import Binary
from bandits_jax.core.totals import Total
from bandits_jax.experiments.tradeoff.settings import FIVE_MEANS, FIVE_STDS, TradeoffSettings
from bandits_jax.results.digits import as_setting
from bandits_jax.tables.outcomes import Outcomes, read_outcomes, two_values

log = logging.getLogger(__name__)
ANCHOR_BITS = 10


class Instance(NamedTuple):
    arms: AnyArms
    exact: Exact
    truth: xr.Dataset
    offset: float
    """The best mean, which the kernel's rewards lack."""
    centres: Float[np.ndarray, " arms"]
    """The means as the kernel has them, from which it measures its estimates."""
    identity: dict[str, str]
    """The fingerprint of any data."""
    reordered: bool
    """Whether a table has the arms in another order."""


def instance_of(settings: TradeoffSettings) -> Instance:
    arms: AnyArms
    means: Any
    stds: Any
    names, table_order, pair, identity = None, None, None, {}
    if settings.outcomes is not None:
        groups, table_order = read_outcomes(settings.outcomes, settings.arm, settings.outcome)
        pair = two_values(groups)
        groups = _with_spread(groups, pair)
        names, counts = list(groups), np.array([len(x) for x in groups.values()])
        means, stds = np.array([(x.mean(), x.std()) for x in groups.values()]).T
        outcomes = np.concatenate(list(groups.values()))
        arms = _resampled(outcomes, counts, means, stds)
        content = repr(names).encode() + outcomes.tobytes() + counts.tobytes()
        identity["outcomes"] = "sha256:" + hashlib.sha256(content).hexdigest()[:12]
    elif settings.rewards == "bernoulli":
        means = np.array(settings.means)
        arms, stds = BernoulliArms(means), np.sqrt(means * (1 - means))
    else:
        given = [settings.means, settings.stds]
        means, stds = np.array([FIVE_MEANS, FIVE_STDS] if settings.means is None else given)
        arms = GaussianArms(means, stds)
    offset, anchors = means.max(initial=-np.inf), np.asarray(arms.means)
    if isinstance(arms, BernoulliArms):  # its deviations are from the rounded chances
        centres = anchors = np.asarray(_split(anchors).value, float)
        origin, pair = 0.0, (0.0, 1.0)
    else:
        centres, origin = means, anchors.max(initial=-np.inf)
    binary = pair and Binary(pair[0] - origin, pair[1] - pair[0])
    truth = xr.Dataset(
        {"true_mean": ("arm", means), "true_std": ("arm", stds)},
        {"arm": names or [str(arm + 1) for arm in range(len(means))]},
    )
    exact = Exact(_split(means - offset), stds, _split(anchors - origin), anchors - centres, binary)
    return Instance(arms, exact, truth, float(offset), centres, identity, table_order != names)


def _with_spread(groups: Outcomes, pair: tuple[float, float] | None) -> Outcomes:
    """An arm whose outcomes are all equal gets made-up ones, which leave the arms' ranks alone.

    Unless there are only two values, it gets two, a pooled standard deviation to either side.
    """
    flat = [name for name, x in groups.items() if x[0] == x[-1]]
    varied = [x - x.mean() for x in groups.values() if x[0] < x[-1]] or list(groups.values())
    pooled = np.concatenate(varied)
    if not flat or not (pair or np.ptp(pooled)):
        return groups
    if pair:
        return groups | _seldom_other(groups, *pair) | _seldom_other(groups, *pair[::-1])
    log.warning("Arms whose outcomes are all equal are given some spread: %s", ", ".join(flat))
    sides = np.array([-1, 1]) * pooled.std()
    return groups | {name: np.append(groups[name], groups[name][0] + sides) for name in flat}


def _seldom_other(groups: Outcomes, value: float, other: float) -> Outcomes:
    """The arms that show only `value`, all with `other` at one rate below that of any other arm."""
    flat = [name for name, x in groups.items() if (x == value).all()]
    if not flat:
        return {}
    rows = max(math.ceil(len(x) / (np.count_nonzero(x == other) or 1)) for x in groups.values())
    message = "Arms whose outcomes are all %s are simulated with %s once in %d: %s"
    log.warning(message, as_setting(value), as_setting(other), 2 * rows + 1, ", ".join(flat))
    return dict.fromkeys(flat, np.append(np.full(2 * rows, value), other))


def _resampled(outcomes: Any, counts: Any, means: Any, stds: Any) -> ResampledArms:
    """Round anchors and units keep arms that have shown the same outcomes exactly tied."""
    units = np.ldexp(1.0, np.frexp(stds)[1])
    grain = units / 2**ANCHOR_BITS
    anchors = np.where(stds > 0, np.round(means / grain) * grain, means)
    deviations = (outcomes - np.repeat(anchors, counts)) / np.repeat(units, counts)
    return ResampledArms._make(
        (anchors, stds, units, deviations, np.cumsum(counts) - counts, counts)
    )


def _split(values: Float[np.ndarray, " arms"]) -> Total:
    rounded = values.astype(jax.dtypes.canonicalize_dtype(float))
    return Total._make((rounded, values - rounded))
