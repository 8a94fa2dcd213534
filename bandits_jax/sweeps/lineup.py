"""Turning the learners that a user names into checked, labelled, batched pytrees."""

import itertools
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from bandits_jax import catalog
from bandits_jax.allocation.protocol import Allocator
from bandits_jax.core.algorithm import Algorithm, over_variants
from bandits_jax.core.blame import blaming
from bandits_jax.core.hyperparameters import as_annotated, expand
from bandits_jax.core.learner_checks import check_shapes
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.errors import InputError, require
from bandits_jax.results.layout import coordinate_name
from bandits_jax.settings import require_known
from bandits_jax.sweeps.building import build, stack
from bandits_jax.sweeps.description import describe, runs_users_code
from bandits_jax.sweeps.fingerprint import Program
from bandits_jax.sweeps.probes import Probe

LearnerChoice = str | Sequence[str] | Mapping[str, Any] | None
"""Built-in names, or a mapping from labels to learners, built-in names or Hydra configs."""

RESERVED = ("best_expert", "worst_expert", "random", "linear_oracle", "best_constant_arm")


class Lineup(NamedTuple):
    entries: dict[str, Any]
    """What the kernels take."""
    rows: list[str]
    """The label of each row of a kernel's output."""
    order: list[str]
    """The same labels, as the user listed them."""
    swept: dict[str, dict[str, Any]]
    """For each hyperparameter that was given as a list, its value under each label."""
    config: dict[str, Any]
    programs: dict[str, Program]
    """What each learner that runs the user's own code computes."""

    def coords(self, references: Sequence[str]) -> dict[str, Any]:
        labels = [*self.rows, *references]
        return {"learner": labels} | {
            coordinate_name(name): ("learner", [values.get(label, np.nan) for label in labels])
            for name, values in self.swept.items()
            if all(isinstance(value, numbers.Real) for value in values.values())
        }


def as_mapping(experiment: str, learners: LearnerChoice) -> dict[str, Any]:
    learners = catalog.default_choice(experiment, "learners") if learners is None else learners
    if isinstance(learners, Mapping):
        return dict(learners)
    names = [learners] if isinstance(learners, str) else learners
    named = isinstance(names, Sequence) and all(isinstance(name, str) for name in names)
    require(named, "learners", learners, "a list of names, or a dict from labels to learners")
    return {name: name for name in names}


def make_lineup(
    experiment: str, learners: LearnerChoice, problem: Problem | None, probe: Probe
) -> Lineup:
    """Learners of `problem`, or allocators if there is none."""
    chosen = as_mapping(experiment, learners)
    require(bool(chosen), "learners", "[]", "at least one learner")
    entries, rows, programs = {}, {}, {}
    swept: dict[str, dict[str, Any]] = {}
    config: dict[str, Any] = {}
    for name, choice in chosen.items():
        require(name not in RESERVED, "learners", name, f"named otherwise than {RESERVED}")
        algorithm = _build(experiment, name, choice, Learner if problem else Allocator)
        config |= dict(describe(f"learners.{name}", algorithm))
        # Settings of traced fields share one compiled learner; those of static fields cannot.
        groups: dict[Any, dict[str, Algorithm]] = {}
        for values, variant in expand(algorithm):
            variant = _checked(name, variant, problem)
            settings = ",".join(f"{key}={_written(value)}" for key, value in values.items())
            label = f"{name}[{settings}]" if values else name
            groups.setdefault(jax.tree.structure(variant), {})[label] = variant
            for key, value in values.items():
                swept.setdefault(f"{name}.{key}", {})[label] = value
        stacks = [stack(list(group.values())) for group in groups.values()]
        for index, (group, stacked) in enumerate(zip(groups.values(), stacks, strict=True)):
            entry = f"{name} {index}" if index else name
            entries[entry], rows[entry] = stacked, list(group)
        if runs_users_code(algorithm):
            with blaming(f"learner {name!r}", "a step" if problem else "choose"):
                programs[name] = Program(probe, stacks)
    in_kernel_order = [label for entry in sorted(rows) for label in rows[entry]]
    order = list(itertools.chain(*rows.values()))
    return Lineup(entries, in_kernel_order, order, swept, config, programs)


def state_floats(lineup: Lineup, problem: Problem) -> int:
    """How many numbers the learners of one run hold."""

    def states() -> list[Any]:
        return [over_variants(x, lambda y: y.init(problem)) for x in lineup.entries.values()]

    return sum(leaf.size for leaf in jax.tree.leaves(jax.eval_shape(states)))


def _written(value: Any) -> str:
    """1 and 1.0 are one setting, so they get one label."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _build(experiment: str, name: str, choice: Any, base: type) -> Algorithm:
    if isinstance(choice, str):
        configs = catalog.learner_configs(experiment)
        require_known("entry of learners", choice, configs)
        choice = configs[choice]
    return build(f"learners.{name}", choice, base)


def _checked(name: str, algorithm: Algorithm, problem: Problem | None) -> Algorithm:
    try:
        algorithm = as_annotated(algorithm)
        with blaming(f"learner {name!r}", "check"):
            algorithm.check(problem)
    except InputError as error:
        raise InputError(f"learners.{name}.{error}") from None
    if isinstance(algorithm, Learner) and problem is not None and runs_users_code(algorithm):
        check_shapes(stack([algorithm]), Round.blank(problem), f"learner {name!r}")
    return algorithm
