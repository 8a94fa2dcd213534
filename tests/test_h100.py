"""What the GPU compiler makes of each experiment. Needs the `h100` extra, and no GPU.

The `required` cases hold every experiment and built-in learner between them.
"""

import importlib.util
import math
import re

import jax
import pytest

import bandits_jax as bj
from bandits_jax import catalog
from bandits_jax.benchmark.timing import isolated
from bandits_jax.catalog import PAPER_LEARNERS
from bandits_jax.worlds.perlin import kernel_ucb
from benchmarks.h100 import compile_for_h100
from scripts.own_learner import Perceptron
from scripts.synthetic_table import synthetic_table
from tests.marks import required
from tests.test_learners import GENERAL, LATER, WITH_CONTEXT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not importlib.util.find_spec("jax_cuda13_plugin"), reason="no h100 extra"),
]
LEARNERS = {x: x for x in GENERAL} | {"own": Perceptron(rate=[0.1, 1.0])}
ALLOCATORS = list(catalog.learner_configs("tradeoff"))
KERNEL = "mosaic_gpu"


def compiled(experiment, learners, backend="gpu", **keys):
    return isolated(compile_for_h100, experiment, learners, backend=backend, **keys)[0]


def waits(text):
    """The loops and branches for which the host must read a value from the device."""
    lines = [x for x in text.splitlines() if " while(" in x or " conditional(" in x]
    return [line for line in lines if "known_trip_count" not in line]


def coarse_products(text):
    lines = [x for x in text.splitlines() if " dot(" in x or re.search(r"__cublas\$(gemm|lt)", x)]
    assert lines
    return [x for x in lines if not re.search(r'highest,highest|"HIGHEST","HIGHEST"', x)]


def largest_array(text):
    shapes = re.findall(r"[a-z]\d*\[([\d,]+)\]", text)
    return max(math.prod(map(int, shape.split(","))) for shape in set(shapes))


@pytest.mark.parametrize(
    ("learners", "keys", "in_kernel"),
    [
        required(LEARNERS, {"cards": 2}, True),
        (LEARNERS, {"arms": 12, "experts": 20, "steps": 1009, "confidence": "self_reported"}, True),
        (["meta_cmab", "pooled_cmab"], {"experts": 120, "curve_points": 7}, False),
        (LEARNERS, {"backend": "reference", "delay": 20, "feedback_rate": 0.3}, False),
        required(LATER, {"world": "drifting", "backend": "auto"}, False),
        required([*WITH_CONTEXT, "pooled_cmab"], {"world": "localized", "backend": "auto"}, False),
        (None, {"world": "correlated"}, True),
        (PAPER_LEARNERS, {"arms": 32, "experts": 32, "formulation": "disjoint"}, True),
        (
            PAPER_LEARNERS,
            {"confidence": "hindsight", "confidence_noise": [0, 1], "keep_top": 0.5},
            True,
        ),
        (
            PAPER_LEARNERS,
            {"configuration": "polarized", "advice": "probability", "linear_oracle": True},
            True,
        ),
    ],
)
@pytest.mark.thorough_after(7)
def test_cdm_never_waits_and_keeps_its_precision(learners, keys, in_kernel):
    text = compiled("cdm", learners, **keys)
    assert (KERNEL in text) == in_kernel
    assert not waits(text) and not coarse_products(text)
    assert largest_array(text) < 2**31


def test_kernel_ucb_waits_only_to_size_an_arms_samples():
    text = compiled("cdm", PAPER_LEARNERS, expert_model="kernel_ucb", deltas=0.25)
    assert KERNEL in text and not coarse_products(text) and largest_array(text) < 2**31
    # A loop over the arms of each padded size, for the posteriors and for half the sizes' weights.
    sizes = kernel_ucb._sizes(kernel_ucb.sample_cap(4, 100))
    assert len(waits(text)) == len(sizes) + len(sizes[::2])


@pytest.mark.parametrize(
    "keys",
    [
        required({"w": [0.5, 0.9]}),
        {"rewards": "bernoulli", "means": [0.1, 0.2], "steps": 1009, "backend": "reference"},
        catalog.read_conf("instance", "synthetic64"),
    ],
)
@pytest.mark.thorough_after(2)
def test_tradeoff_never_waits(keys):
    text = compiled("tradeoff", ALLOCATORS, **keys)
    assert (KERNEL in text) == ("backend" not in keys) and not waits(text)


@pytest.mark.parametrize("workers", [required(12), 300])
def test_replay_never_waits_and_keeps_its_precision(workers, tmp_path):
    synthetic_table(431, workers, answers=5).to_csv(path := tmp_path / "answers.csv", index=False)
    text = compiled("replay", LEARNERS, table=path)
    assert (KERNEL in text) == (workers == 12)
    assert not waits(text) and not coarse_products(text)


def test_the_checks_see_a_wait_and_a_coarse_product():
    text = compiled("cdm", {"x": Careless()}, expert_model="oracle", arms=32, experts=32)
    assert waits(text) and coarse_products(text)


class Careless(bj.Learner):
    def act(self, state, round, noise):
        scores = jax.numpy.matmul(round.advice.T, round.advice, precision="default")
        scores = jax.lax.while_loop(lambda x: x.sum() > 1, lambda x: x / 2, scores)
        return bj.greedy(scores.max(0)), None
