import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax.simulation import hindsight
from bandits_jax.simulation.baselines import Baselines
from tests import agreement, oracle
from tests.marks import slow

KEY = jax.random.key(0)
PAPER = ["wmv", "meta_mab", "exp4p", "meta_cmab"]
EACH_OPTION = (
    "experts == arms == 4 and (configuration == 'heterogeneous' or options.str.contains('ucb'))"
)


def test_agrees_with_the_reference_figures():
    rows = "arms == 4 and experts == 4 and options == '' and configuration == 'homogeneous'"
    chosen = agreement.cdm_rows().query(rows)
    table = agreement.compare_cdm(chosen, seeds=128)
    assert len(table) >= 7
    assert table[table.used > 1].empty, table[table.used > 1]


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.thorough_after(1)
@pytest.mark.parametrize("rows", [EACH_OPTION, f"not ({EACH_OPTION})"], ids=["options", "the rest"])
def test_agrees_with_every_reference_figure(rows):
    assert agreement.compare_cdm(agreement.cdm_rows().query(rows), seeds=64).used.max() <= 1


@pytest.fixture(scope="module")
def results():
    keys = {"configuration": "heterogeneous", "deltas": [0, 0.5], "steps": 250, "curve_points": 40}
    return bj.run_cdm([*PAPER, "pooled_cmab"], seeds=120, save_curves=True, **keys)


def test_whole_runs_agree_with_the_numpy_oracle(results):
    plain = np.array([oracle.run(seed, 4, 4, 0.0, steps=250) for seed in range(40)])
    ours = results.scaled_reward.sel(delta=0, learner=PAPER).values
    error = np.hypot(plain.std(0) / 40**0.5, ours.std(0) / 120**0.5)
    assert (np.abs(plain.mean(0) - ours.mean(0)) < 4 * error).all()


def test_measures_fit_together(results):
    sizes = np.diff(results.step, prepend=0)
    assert sizes.tolist() == [7] * 35 + [5]
    curves = results.scaled_reward_curve.values
    np.testing.assert_allclose(curves @ sizes / 250, results.scaled_reward, atol=1e-5)
    np.testing.assert_allclose(results.scaled_reward_curve_mean, curves.mean(0), atol=1e-5)
    np.testing.assert_allclose(results.scaled_reward_curve_m2, 120 * curves.var(0), rtol=1e-3)
    best = results.sel(learner="best_expert", drop=True)
    np.testing.assert_allclose(best.scaled_reward, results.expert_reward.max("expert"), atol=1e-5)
    np.testing.assert_allclose(results.expert_regret, results.regret - best.regret, atol=1e-3)
    assert np.ptp((results.reward * 250 + results.regret).values, axis=2).max() < 1e-3
    spread = results.expert_distance.sel(delta=0.5).mean("seed")
    np.testing.assert_allclose(spread, [0, 1 / 3, 2 / 3, 1], atol=0.01)


def test_weights_and_crossover_tell_who_learns(results):
    middle = results.sel(delta=0.5)
    weights = middle.expert_weight.mean("seed")
    for label in ("meta_cmab", "pooled_cmab"):
        assert weights.sel(learner=label)[0] > 0.2 > -0.2 > weights.sel(learner=label)[3]
    assert weights.sel(learner="wmv").isnull().all()
    assert middle.crossover_step.sel(learner="wmv").isnull()
    assert 7 < results.crossover_step.sel(delta=0, learner="meta_cmab") < 150


def test_pooled_cmab_keeps_up_with_the_better_of_the_vote_and_meta_cmab(results):
    assert bj.compare(results, "pooled_cmab", "wmv").sel(delta=0)["high"] > -0.005
    gain = bj.compare(results, "pooled_cmab", "meta_cmab")
    assert gain["low"].sel(delta=0) > 0
    assert gain["mean"].sel(delta=0.5) > -0.005


@pytest.mark.slow
@pytest.mark.optimised
def test_a_seed_does_not_depend_on_its_company(results):
    keys = {"configuration": "heterogeneous", "deltas": 0.5, "steps": 250, "curve_points": 40}
    alone = bj.run_cdm(["exp4p", "meta_mab"], seeds=3, first_seed=37, devices=1, **keys)
    expected = results.scaled_reward.sel(seed=alone.seed, delta=[0.5], learner=alone.learner)
    np.testing.assert_allclose(alone.scaled_reward, expected, atol=1e-5)


@pytest.mark.parametrize("steps", [5, slow(1000)])
@pytest.mark.slow
def test_oracle_experts_with_hindsight_give_the_vote_everything(steps):
    keys = {"expert_model": "oracle", "confidence": "hindsight", "deltas": [0, 1], "seeds": 40}
    results = bj.run_cdm(PAPER, steps=steps, **keys)
    assert np.isfinite(results.scaled_reward).all()
    np.testing.assert_allclose(results.scaled_reward.sel(learner="wmv"), 1, atol=1e-4)


def test_hindsight_confidence_on_paper():
    totals = Baselines(
        jnp.array(12.0), jnp.array(2.0), jnp.array(4.5), jnp.array([12, 4.5, 1.99, 8.4])
    )
    # The uniform policy scales to ¼, so c = s^(ln ½ / ln ¼) = √s.
    confidence = hindsight.hindsight_confidence(KEY, totals, jnp.array(0.0))
    np.testing.assert_allclose(confidence, [1, 0.5, 0, 0.8], atol=1e-6)


@pytest.mark.slow
def test_one_expert_one_seed_one_step():
    results = bj.run_cdm(["wmv"], experts=1, seeds=1, steps=1, deltas=0.3)
    assert ((results.scaled_reward >= 0) & (results.scaled_reward <= 1 + 1e-6)).all()
    assert bj.summarize(results)["sem"].isna().all()


@pytest.mark.slow
def test_device_memory_is_level_in_the_steps():
    def memory(steps):
        scenario = bj.Scenario(steps=steps, bin_width=steps // 1000, expert_model="oracle")
        compiled = jax.jit(bj.simulate_cdm).lower(KEY, scenario, {"wmv": bj.WMV()}, 0.5).compile()
        return compiled.memory_analysis().temp_size_in_bytes

    # Bins of one step are written, not summed, which is another program.
    assert memory(1_000_000) <= memory(10_000)


OPTIONS = {
    "expert_model": ["kernel_ridge", "kernel_ucb", "oracle"],
    "confidence": ["none", "hindsight", "self_reported"],
    "formulation": ["shared", "disjoint"],
    "advice": ["value", "probability"],
    "configuration": ["homogeneous", "heterogeneous", "polarized"],
    "keep_top": [1.0, 0.5],
}
COMBINATIONS = [
    dict(zip(OPTIONS, values, strict=True))
    for values in np.random.default_rng(5).permutation(
        np.array(list(itertools.product(*OPTIONS.values())), object)
    )
    if tuple(values[:2]) != ("oracle", "self_reported")
]


@pytest.mark.slow
@pytest.mark.parametrize("keys", COMBINATIONS[:24])
@pytest.mark.thorough_after(8)
def test_options_combine(keys):
    noise = [0, 1] if keys["confidence"] == "hindsight" else 0
    sizes = {"arms": 3, "experts": 5, "steps": 630, "training_samples": 20, "seeds": 32}
    results = bj.run_cdm(
        PAPER, deltas=[0, 1], confidence_noise=noise, linear_oracle=True, **sizes, **keys
    )
    rewards = results.scaled_reward
    assert ((rewards > -1e-5) & (rewards < 1 + 1e-5)).all()
    mean = rewards.mean("seed")
    assert (
        mean.sel(learner=["meta_cmab", "linear_oracle"]) > mean.sel(learner="random", drop=True)
    ).all()
    assert (mean.sel(learner="best_expert", delta=0) > 0.6).all()
    kept = results.expert_weight.sel(learner="meta_cmab", drop=True).notnull()
    assert (kept.sum("expert") == (5 if keys["keep_top"] == 1 else 3)).all()
    dropped = results.expert_reward.where(~kept, -1).max("expert")
    assert (results.expert_reward.where(kept).min("expert") >= dropped - 1e-5).all()


@pytest.mark.slow
def test_the_whole_kernel_runs_with_x64_on():
    scenario = bj.Scenario(
        3, 2, 20, expert_model="kernel_ucb", training_samples=5, confidence="hindsight"
    )
    with jax.enable_x64():
        run = jax.jit(bj.simulate_cdm)(KEY, scenario, {"wmv": bj.WMV()}, 0.5)
    assert run.scaled_reward.dtype == np.float64 and run.valid.all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"arms": 1}, "arms=1.*2"),
        ({"deltas": [0.5, 0.5]}, "deltas.*repeat"),
        ({"deltas": float("nan")}, "deltas"),
        ({"confidence": "self_reported", "expert_model": "oracle"}, "self_reported.*oracle"),
        ({"confidence_noise": 1}, "confidence_noise.*hindsight"),
        ({"learners": {"x": bj.MetaCMAB(ridge=0)}}, "learners.x.ridge=0.0: must be above 0"),
        ({"learners": {"x": bj.MetaCMAB(ridge="a")}}, "learners.x.ridge=a"),
        ({"learners": {"x": bj.Exp4P(p_min=0.3)}}, "learners.x.p_min"),
        ({"learners": {"x": bj.SquareCB(bj.Logistic(-1.0))}}, "learners.x.*learning_rate"),
        ({"learners": {"random": bj.WMV()}}, "learners=random"),
        ({"learners": ["ucb"]}, "'ucb'.*Allowed: corral"),
        ({"experts": 4096, "arms": 1024, "memory_gb": 2}, r"needs about \d+.* GB.*lower experts"),
        ({"seeds": 2_000_000_000}, "results need.*lower seeds"),
    ],
)
def test_bad_settings_are_refused_by_name(keys, message):
    with pytest.raises(bj.InputError, match=message):
        bj.run_cdm(**keys)
