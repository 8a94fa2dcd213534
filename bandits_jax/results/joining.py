"""Joining jobs that played the same runs with different learners."""

import json
from collections.abc import Sequence

import numpy as np
import xarray as xr

from bandits_jax.results.distinctions import covered, distinctions
from bandits_jax.results.identity import config_of, fingerprints_of, written


def with_learners_joined(jobs: Sequence[xr.Dataset]) -> list[xr.Dataset]:
    """A baseline that ran by itself, say, joins every job of a sweep over another learner."""
    found = distinctions(jobs)
    guests = [frozenset(i for i, own in enumerate(found) if covered(own, host)) for host in found]
    groups = [x for x in dict.fromkeys(guests) if not any(x < other for other in guests)]
    return [_joined([jobs[i] for i in sorted(group)]) for group in groups]


def _joined(jobs: list[xr.Dataset]) -> xr.Dataset:
    if len(jobs) == 1:
        return jobs[0]
    tuned = {name for job in jobs for name, x in job.coords.items() if x.dims == ("learner",)}
    shared = tuned | set.intersection(*(set(job.variables) for job in jobs))
    parts = [
        job.drop_vars(set(job.variables) - shared).assign_coords(
            {x: ("learner", np.full(len(job.learner), np.nan)) for x in tuned - set(job.coords)}
        )
        for job in jobs
    ]
    joined = xr.concat(
        parts, "learner", data_vars="minimal", coords="minimal", compat="override", join="exact"
    )
    return joined.drop_duplicates("learner").assign_attrs(
        config=json.dumps({key: x for job in jobs for key, x in config_of(job).items()}),
        fingerprints=written(*map(fingerprints_of, jobs)),
    )
