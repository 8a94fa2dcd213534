import ast
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

import bandits_jax as bj
from bandits_jax import catalog, experiments
from bandits_jax.cli.commands import COMMANDS

PACKAGE = Path(bj.__file__).parent
LAYERS = [
    "errors",
    "backend",
    "core",
    "allocation",
    "learners",
    "worlds",
    "simulation",
    "settings",
    "command",
    "catalog",
    "tables",
    "results",
    "sweeps",
    "figures",
    "live",
    "prediction",
    "experiments",
    "reproduce",
    "benchmark",
    "cli",
]
MATHEMATICS = LAYERS[LAYERS.index("core") : LAYERS.index("simulation") + 1]
SMALL = {"expert_model": "oracle", "steps": 30, "seeds": 8, "deltas": [0.1, 0.4]}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down():
    for path in PACKAGE.rglob("[!_]*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for top, inner, *_ in (f"{name}.".split(".") for name in imports(path)):
            if top == "bandits_jax":
                assert LAYERS.index(inner) <= LAYERS.index(layer), (path, inner)
            elif layer in MATHEMATICS:
                assert top in {"jax", "jaxtyping", "optax", *sys.stdlib_module_names}, (path, top)
            elif layer == "backend":
                allowed = {"jax", "jaxlib", "jaxtyping", "numpy", *sys.stdlib_module_names}
                assert top in allowed, (path, top)


def test_only_the_back_end_and_the_planning_of_chunks_know_the_device():
    planners = {"machine.py", "plan.py", "chunks.py", "world_cost.py", "worlds.py"}
    for path in PACKAGE.rglob("*.py"):
        words = ["optimization_barrier", "default_backend", "platform_dependent", "xla_"]
        words += (
            []
            if path.name in planners
            else ["device.platform", "].platform", "is_cpu", "VECTOR_WIDTH"]
        )
        text = path.read_text("utf-8").replace("xla_bridge", "")
        assert "backend" in path.parts or not [x for x in words if x in text], path


def test_kernels_load_no_heavy_library_and_start_no_back_end():
    modules = [
        ".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts)
        for layer in MATHEMATICS
        for p in PACKAGE.glob(f"{layer}/**/[!_]*.py")
    ]
    script = f"""
import sys, {", ".join(modules)}, jax._src.xla_bridge as bridge
heavy = {{"hydra", "matplotlib", "xarray", "pandas"}} & set(sys.modules)
print(heavy, bridge.backends_are_initialized())"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set() False\n"


def test_conf_repeats_no_default():
    for name in COMMANDS:
        assert set(catalog.read_conf(name)) == {"defaults", "out"}
    for config in (catalog.learner_configs("cdm") | catalog.learner_configs("tradeoff")).values():
        assert not [x for x in config.values() if isinstance(x, float)], config


def test_nothing_outside_an_experiment_names_it():
    """Bar what older files need, and the code that reproduces or times particular experiments."""
    for path in PACKAGE.rglob("*.py"):
        parts = set(path.relative_to(PACKAGE).parts)
        if not parts & {"older.py", "reproduce", "benchmark"}:
            texts = {
                x.value
                for x in ast.walk(ast.parse(path.read_text("utf-8")))
                if isinstance(x, ast.Constant)
            }
            assert not texts & (set(experiments.names()) - parts), path


class Softened(bj.Learner):
    temperature: float = 1.0

    def act(self, state, round, noise):
        weights = jnp.exp(round.centred.sum(0) / self.temperature)
        return weights / weights.sum(), None


@pytest.mark.slow
def test_new_seeds_deltas_and_hyperparameters_cause_no_new_trace(caplog):
    with jax.log_compiles():
        bj.run_cdm({"x": Softened(0.5)}, **SMALL)
        assert "on_device" in caplog.text
        caplog.clear()
        for value in (1, 0.1, np.float32(0.3)):
            keys = {
                "root_seed": 5,
                "first_seed": 9,
                "deltas": [0, float(value)],
                "configuration": "heterogeneous",
            }
            bj.run_cdm({"x": Softened(value)}, **SMALL | keys)
    assert "on_device" not in caplog.text


@pytest.mark.slow
def test_a_list_of_values_runs_as_labelled_variants_on_the_same_draws():
    learners = {
        "ts": bj.LinTS(ridge=[1, 10], spread=[0.1, 0.3]),
        "a": bj.MetaMAB(random_expert=[True, False]),
    }
    swept = bj.run_cdm(learners, **SMALL)
    assert swept.learner.values[[1, 5]].tolist() == [
        "ts[ridge=1,spread=0.3]",
        "a[random_expert=False]",
    ]
    assert swept["ts.ridge"].values[:4].tolist() == [1, 1, 10, 10]
    single = bj.run_cdm({"ts": bj.LinTS(1, 0.3)}, **SMALL).scaled_reward.sel(learner="ts")
    np.testing.assert_allclose(swept.scaled_reward.isel(learner=1), single, atol=1e-5)

    first, second = (swept.scaled_reward.isel(learner=i, delta=0) for i in (1, 5))
    paired = scipy.stats.ttest_rel(first, second).confidence_interval()
    gap = bj.compare(swept, *swept.learner.values[[1, 5]]).isel(delta=0)
    np.testing.assert_allclose([gap.low, gap.high], paired, rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("temperature", [0.0, [1.0, 0.0]])
def test_a_learner_that_yields_nan_fails_the_job_by_name(tmp_path, temperature):
    with pytest.raises(bj.LearnerError, match=r"'mine(\[temperature=0\])?' gave NaN"):
        bj.run_cdm({"mine": Softened(temperature)}, out=tmp_path, **SMALL)
    assert not list(tmp_path.rglob("*.nc"))


class Faulty(bj.Learner):
    fault: str
    rate: float = 1.0

    def init(self, problem):
        return jnp.ones(problem.experts)

    def act(self, state, round, noise):
        if self.fault == "branches" and self.rate > 0:
            pass
        weights = state if self.fault == "ignores ids" else round.gather(state)
        probabilities = bj.greedy(weights @ round.centred)
        wrong = {
            "axes": round.advice[:, 0],
            "sum": 2 * probabilities,
            "sign": 2 * probabilities - 1 / 3,
        }
        return (
            probabilities
            if self.fault == "no memo"
            else (wrong.get(self.fault, probabilities), None)
        )

    def update(self, state, round, memo, arm, reward):
        return {"grows": jnp.append(state, 1), "nan": state * reward / reward}.get(
            self.fault, state
        )


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("branches", "act treats .* as a Python value"),
        ("no memo", "must return a pair"),
        ("axes", r"shape \(5,\), not \(3,\)"),
        ("sum", "do not sum to 1"),
        ("sign", "negative probability"),
        ("grows", r"returns float32\[6\] for the state float32\[5\]"),
        ("nan", "update left NaN in state"),
        ("ignores ids", "use round.gather"),
    ],
)
def test_the_conformance_check_says_what_is_wrong(fault, message):
    with pytest.raises(bj.LearnerError, match=message):
        bj.check_learner(Faulty(fault))
