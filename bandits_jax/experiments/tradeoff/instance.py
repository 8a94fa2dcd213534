"""The arms that the settings describe, prepared in float64."""

import hashlib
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
from bandits_jax.core.totals import Total
from bandits_jax.experiments.tradeoff.settings import FIVE_MEANS, FIVE_STDS, TradeoffSettings
from bandits_jax.tables.outcomes import read_outcomes

ANCHOR_BITS = 10


class Instance(NamedTuple):
    arms: AnyArms
    exact: Exact
    truth: xr.Dataset
    offset: float
    """The best mean, which the kernel's rewards lack."""
    identity: dict[str, str]
    """The fingerprint of any data."""


def instance_of(settings: TradeoffSettings) -> Instance:
    arms: AnyArms
    means: Any
    stds: Any
    names, identity = None, {}
    if settings.outcomes is not None:
        groups = read_outcomes(settings.outcomes)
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
        anchors = np.asarray(_split(anchors).value, float)
    else:
        anchors = anchors - anchors.max(initial=-np.inf)
    truth = xr.Dataset(
        {"true_mean": ("arm", means), "true_std": ("arm", stds)},
        {"arm": names or [str(arm + 1) for arm in range(len(means))]},
    )
    exact = Exact(_split(means - offset), stds, _split(anchors))
    return Instance(arms, exact, truth, float(offset), identity)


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
