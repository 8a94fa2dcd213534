"""`python -m benchmarks.rivals`: pooled_cmab against each later study's own learners."""

import itertools
import sys
from typing import Any

import jax.numpy as jnp

import bandits_jax as bj
from benchmarks.timing import show

ROOT_SEED = 2025
IN_TIME = ["forgetting_cmab", "corval", "corral", "discounted_ts", "exp4s", "meta_cmab"]
TREES = ["expertise_tree", "expertise_tree_incremental"]
IN_SPACE = {name: name for name in (*TREES, "nearest_cmab")} | {"flat": bj.MetaCMAB(ridge=100)}
CLUSTERED = ["wmv", "meta_cmab", "falcon", "online_cover", "sup_lin_ucb"]
Case = tuple[bj.World, Any, int]
"""A world, the rivals, and the seeds."""


class Swap(bj.Perlin):
    """A right and a wrong expert change places half way."""

    def rounds(self, state: Any, steps: Any) -> Any:
        state, block = super().rounds(state, steps)
        late, advice = (steps >= self.steps // 2)[:, None, None], block.round.advice
        return state, block.with_advice(jnp.where(late, advice[:, ::-1], advice))


def headline() -> list[Case]:
    local = [{}, {"regions": 16}, {"dimensions": 8}, {"rotation": 0.5}]
    return [(bj.Drifting(period=period), ["corval"], 256) for period in (100, 500)] + [
        (bj.Localized(steps=500, **fields), TREES, 256) for fields in local
    ]


def drifting() -> list[Case]:
    signals = [*({"period": period} for period in (100, 500, 2500)), {"frozen": True}]
    return [
        (bj.Drifting(steps=5000, experts=experts, **signal), IN_TIME, 32)
        for experts, signal in itertools.product((2, 32), signals)
    ]


def localized() -> list[Case]:
    grids = [(1, 2), (4, 4), (64, 2), (16, 8), (4, 16)]
    return [
        (bj.Localized(experts=n, regions=regions, dimensions=g), IN_SPACE, 24)
        for n, (regions, g) in itertools.product((4, 32), grids)
    ]


def correlated() -> list[Case]:
    axes: dict[str, Any] = {"error": [0.1, 0.3, 0.5, 0.7, 0.9], "correlation": [0.1, 0.5, 0.9]}
    kinds = itertools.product(("regression", "classification"), ("homogeneous", "heterogeneous"))
    lengths = (10, 512), (100, 512), (1000, 16)
    return [
        (bj.Correlated(steps=steps, kind=kind, errors=errors, **axes), CLUSTERED, seeds)
        for (kind, errors), (steps, seeds) in itertools.product(kinds, lengths)
    ]


def measure(world: Any, rivals: Any, seeds: int) -> dict[str, Any]:
    """The cell of the world's axes in which the lead is least."""
    rivals = rivals if isinstance(rivals, dict) else {name: name for name in rivals}
    keys = {"world": world, "seeds": seeds, "root_seed": ROOT_SEED, "curve_points": 1}
    results = bj.run_cdm(rivals | {"ours": "pooled_cmab"}, **keys)
    means = results.reward.mean("seed")
    leads = means.sel(learner="ours", drop=True) - means.sel(learner=list(rivals))
    worst = leads.isel(leads.argmin(...))
    at = {name: x.item() for name, x in worst.coords.items()}
    rival = at.pop("learner")
    lead = bj.compare(results, "ours", rival, "reward").sel(at)
    usual = vars(type(world)())
    fields = {name: x for name, x in vars(world).items() if x != usual[name]} | at
    return {
        "world": " ".join([type(world).__name__.lower(), *(f"{k}={x}" for k, x in fields.items())]),
        "seeds": seeds,
        "pooled_cmab": f"{float(means.sel(at | {'learner': 'ours'})):.3f}",
        "best rival": rival,
        "lead": f"{float(lead['mean']):+.3f} ± {float(lead['sem']):.3f}",
    }


def after_a_swap() -> float:
    world = Swap(experts=2, steps=2000, expert_distances=[0, 1], expert_model="oracle")
    results = bj.run_cdm("pooled_cmab", world=world, root_seed=ROOT_SEED, curve_points=2)
    return float(results.scaled_reward_curve_mean.sel(learner="pooled_cmab")[-1])


SUITES = {suite.__name__: suite for suite in (headline, drifting, localized, correlated)}

if __name__ == "__main__":
    bj.setup()
    print(f"Scaled reward after a swap: {after_a_swap():.3f}")
    for name in sys.argv[1:] or SUITES:
        show(name, [measure(*case) for case in SUITES[name]()])
