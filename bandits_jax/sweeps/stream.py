"""Keeping the devices busy with chunks, while the caller stays free to save and to stop."""

import collections
import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import jax

from bandits_jax.errors import InputError
from bandits_jax.sweeps.chunks import compile_chunk
from bandits_jax.sweeps.job import Job
from bandits_jax.sweeps.plan import Plan

log = logging.getLogger(__name__)

IN_FLIGHT = 2
TICK_SECONDS = 0.2
LONGEST_CHUNK_SECONDS = 120


class ChunkStream:
    """Plans rest on estimates, so chunks shrink if they prove too large or too slow."""

    def __init__(self, job: Job, plan: Plan, gaps: list[range]) -> None:
        self.job, self.plan, self.compile_seconds = job, plan, 0.0
        self._gaps, self._flying = (
            collections.deque(gaps),
            collections.deque[tuple[range, Future]](),
        )
        self._adjustable = job.settings.chunk_seeds is None
        self._dispatching = threading.Lock()
        self._compile(plan)

    def __iter__(self) -> Iterator[tuple[range, Any] | None]:
        """Each chunk's seeds and outputs as soon as it ends, and None now and then meanwhile."""
        pool, began = ThreadPoolExecutor(IN_FLIGHT), time.perf_counter()
        try:
            while self._gaps or self._flying:
                self._top_up(pool)
                seeds, future = self._flying[0]
                if not wait([future], TICK_SECONDS).done:
                    yield None
                elif "RESOURCE_EXHAUSTED" in str(future.exception()):
                    self._retry_smaller()
                    began = time.perf_counter()
                else:
                    self._flying.popleft()
                    seconds, began = time.perf_counter() - began, time.perf_counter()
                    if seconds <= LONGEST_CHUNK_SECONDS:
                        self._top_up(pool)
                    yield seeds, future.result()
                    if seconds > LONGEST_CHUNK_SECONDS and len(seeds) <= self.plan.size:
                        self._shorten(seconds)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _top_up(self, pool: ThreadPoolExecutor) -> None:
        while self._gaps and len(self._flying) < IN_FLIGHT:
            gap, size = self._gaps.popleft(), self.plan.size
            if gap[size:]:
                self._gaps.appendleft(gap[size:])
            self._flying.append((gap[:size], pool.submit(self._run, self._start, gap[:size])))

    def _run(self, start: Any, seeds: range) -> Any:
        with self._dispatching:  # two calls at once would each hold their own working memory
            started = start(seeds)
        return jax.device_get(started)

    def _compile(self, plan: Plan) -> None:
        began = time.perf_counter()
        self._start, self.plan = compile_chunk(self.job, plan, self._adjustable)
        self.compile_seconds += time.perf_counter() - began
        names = self.job.experiment, self.plan.description, self.plan.chunk_seeds
        log.info("%s on %s, %d seeds to a chunk", *names)

    def _shorten(self, seconds: float) -> None:
        shorter = self.plan.scaled(LONGEST_CHUNK_SECONDS / 4 / seconds, self.plan.least_seeds)
        if self._gaps and self._adjustable and shorter != self.plan:
            self._compile(shorter)

    def _retry_smaller(self) -> None:
        """Another program may hold memory that the device reported as ours."""
        if not self._adjustable or self.plan.chunk_seeds == 1:
            keys = "chunk_seeds" if self.plan.chunk_seeds > 1 else self.job.cost.size_keys
            raise InputError(f"the device ran out of memory: free some, or lower {keys}")
        wait([future for _, future in self._flying])
        while self._flying:
            self._gaps.appendleft(self._flying.pop()[0])
        self._compile(self.plan.scaled(1 / 2))
