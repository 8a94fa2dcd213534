"""Timing a call, and printing a table."""

import time
from collections.abc import Callable
from typing import Any

import pandas as pd

from bandits_jax.results.files import markdown


def best_seconds(function: Callable[[], Any], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        function()
        times.append(time.perf_counter() - began)
    return min(times)


def show(title: str, rows: list[dict[str, Any]]) -> None:
    def written(cell: Any) -> str:
        if not isinstance(cell, float):
            return str(cell)
        return "" if cell != cell else f"{cell:,.0f}" if 100 <= cell < 1e5 else f"{cell:.3g}"

    print(f"\n### {title}\n\n{markdown(pd.DataFrame(rows).map(written))}", flush=True)
