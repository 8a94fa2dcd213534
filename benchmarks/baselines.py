"""What the simulator is compared with. Each function returns a rate, on one core."""

import importlib.util
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import scipy.optimize

from bandits_jax.experiments.tradeoff.settings import FIVE_MEANS, FIVE_STDS
from benchmarks.timing import best_seconds
from tests import oracle


def numpy_runs_per_s(arms: int, experts: int, trained_by_ucb: bool = False) -> float:
    return 1 / best_seconds(lambda: oracle.run(0, arms, experts, 0.25, 1000, trained_by_ucb), 1)


def script_runs_per_s(script: Path, arms: int, experts: int, seeds: int, deltas: int) -> float:
    """Another implementation, run as `script ARMS EXPERTS SEEDS DELTAS`, prints `runs_per_s=`."""
    command = [sys.executable, str(script), *map(str, (arms, experts, seeds, deltas))]
    return float(re.findall(r"runs_per_s=(\S+)", subprocess.check_output(command, text=True))[-1])


def peer_linucb_steps_per_s(arms: int, experts: int, steps: int = 5000) -> float:
    """The LinUCB of the `contextualbandits` package, on advice that is already made."""
    if importlib.util.find_spec("contextualbandits") is None:
        return float("nan")
    from contextualbandits.linreg import LinearRegression

    rng = np.random.default_rng(0)
    features, rewards = rng.random((steps, arms, experts)) - 0.5, rng.random((steps, arms)) - 0.5
    model = LinearRegression(lambda_=10.0, method="sm", use_float=False)
    model.fit(features[0, :1], rewards[0, :1])
    began = time.perf_counter()
    for x, r in zip(features, rewards, strict=True):
        arm = model.predict_ucb(x, alpha=1.0).argmax()
        model.partial_fit(x[arm, None], r[arm, None])
    return steps / (time.perf_counter() - began)


def scipy_forcing_balance_steps_per_s(steps: int = 2000, w: float = 0.9) -> float:
    """ForcingBalance on five arms, with a warm SLSQP solve, given gradients, at each free step."""
    rng, arms = np.random.default_rng(0), len(FIVE_MEANS)
    seen = [list(rng.normal(mean, std, 2)) for mean, std in zip(FIVE_MEANS, FIVE_STDS, strict=True)]
    means, stds = np.mean(seen, 1), np.std(seen, 1, ddof=1)
    shares, pulls, began = np.full(arms, 1 / arms), np.full(arms, 2), time.perf_counter()
    for step in range(2 * arms + 1, steps + 1):
        arm = pulls.argmin()
        if pulls[arm] ** 2 >= step:
            shares = scipy.optimize.minimize(
                lambda x: (1 - w) * (stds / np.sqrt(x)).mean() - w * x @ means,
                shares,
                jac=lambda x: -(1 - w) * stds / (2 * arms * x**1.5) - w * means,
                method="SLSQP",
                bounds=[(1e-6, 1)] * arms,
                constraints={"type": "eq", "fun": lambda x: x.sum() - 1, "jac": np.ones_like},
                tol=1e-10,
            ).x
            arm = (shares - pulls / (step - 1)).argmax()
        seen[arm].append(rng.normal(FIVE_MEANS[arm], FIVE_STDS[arm]))
        pulls[arm], means[arm], stds[arm] = (
            len(seen[arm]),
            np.mean(seen[arm]),
            np.std(seen[arm], ddof=1),
        )
    return steps / (time.perf_counter() - began)
