"""What results saved by 0.2.0 or earlier do not say of themselves."""

from typing import Any

import xarray as xr

LAYOUTS: dict[str, dict[str, Any]] = {
    "cdm": {
        "cases": ("delta", "confidence_noise"),
        "own_axes": dict.fromkeys(("expert_reward", "expert_distance"), ("seed", "delta")),
        "derived": ("crossover_step",),
    },
    "tradeoff": {
        "cases": ("w",),
        "own_axes": dict.fromkeys(("true_mean", "true_std"), ())
        | dict.fromkeys(("optimal_allocation", "restricted_allocation"), ("w",)),
    },
    "replay": {
        "own_axes": dict.fromkeys(("answers", "expert_reward", "arm_reward"), ()),
        "by_task": "task_reward",
    },
}
_AT_ONCE = {"delay": 0, "feedback_rate": 1.0}
LATER_KEYS: dict[str, dict[str, Any]] = {
    "cdm": _AT_ONCE | {"world": "perlin", "expert_distances": None, "show_context": False},
    "replay": _AT_ONCE | {"context": [], "order_by": None, "workers": []},
    "tradeoff": {"batch": 1, "control": None, "arm": "arm", "outcome": "outcome"},
}
"""The values that keys had before they existed."""


def with_exact_vote(results: xr.Dataset) -> xr.Dataset:
    """Those releases saved a rounding error as the vote's gain over itself."""
    if "gain_over_vote" not in results or "learner" not in results.dims:
        return results
    return results.assign(gain_over_vote=results.gain_over_vote.where(results.learner != "wmv", 0))
