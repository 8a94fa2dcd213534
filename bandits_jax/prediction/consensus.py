"""What experts' values say in common, learned from their agreement alone.

Expert w gives arm k of task t the value  slope[w] f[t,k] + bias[w,k] + noise[w] ε,  where the
common factor f and ε are standard normal. Each expert's terms are shrunk towards the crowd's.
"""

import numpy as np
from jaxtyping import Float, Int

from bandits_jax.prediction.groups import summing

ROUNDS = 30
STRENGTH = 6.0
"""The number of answers that the crowd's terms count as."""


def consensus(
    task: Int[np.ndarray, " answers"],
    expert: Int[np.ndarray, " answers"],
    values: Float[np.ndarray, "answers arms"],
    tasks: int,
) -> tuple[Float[np.ndarray, "tasks arms"], Float[np.ndarray, "tasks 1"]]:
    """What a typical expert would say without noise, and the deviation that is left in doubt.

    Each row of `values` sums to 0.
    """
    of_task, of_expert, free = summing(task, tasks), summing(expert), values.shape[1] - 1
    count, centre = of_expert.sum(1), values.mean(0)
    values = values - centre
    spread = np.sqrt((values**2).sum(1).mean() / free) + 1e-6
    slope, variance = np.full(len(count), 0.8 * spread), np.full(len(count), 0.36 * spread**2)
    bias = np.zeros((len(count), free + 1))

    def pooled(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return (sums + STRENGTH * sums.sum() / sizes.sum()) / (sizes + STRENGTH)

    for _ in range(ROUNDS):
        unbiased = values - bias[expert]
        doubt = 1 / (1 + of_task @ (slope**2 / variance)[expert])
        factor = doubt[:, None] * (of_task @ ((slope / variance)[expert, None] * unbiased))
        common = factor[task]
        power = of_expert @ ((common**2).sum(1) + free * doubt[task])
        slope = pooled(of_expert @ (common * unbiased).sum(1), power)
        errors = values - slope[expert, None] * common
        bias = (of_expert @ errors) / (count + STRENGTH)[:, None]
        squares = ((errors - bias[expert]) ** 2).sum(1) / free + slope[expert] ** 2 * doubt[task]
        variance = pooled(of_expert @ squares, count) + 1e-3 * spread**2
    typical = np.sqrt(np.mean(slope[expert] ** 2))
    return centre + typical * factor, typical * np.sqrt(doubt)[:, None]
