"""Feedback that comes late or never, what a round tells, and the public single steps."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax.core.draws import bits_at, uniform_from
from bandits_jax.core.memos import stale_parts
from bandits_jax.core.regions import Regions
from bandits_jax.learners.posterior import DEFER_ABOVE
from scripts.own_learner import Perceptron
from tests.marks import slow
from tests.test_learners import LEARNERS, random_tasks

KEY = jax.random.key(0)
LATE, RARE, BOTH = bj.Feedback(delay=20), bj.Feedback(rate=0.3), bj.Feedback(20, 0.3)


class Logged(bj.Learner):
    """Keeps each decision and reward that `learner` is told, by the step of its round."""

    learner: bj.Learner

    def init(self, problem):
        return self.learner.init(problem), jnp.full((problem.steps, 3 + problem.arms), -1.0), 0

    def noise(self, key, problem):
        return self.learner.noise(key, problem)

    def act(self, state, round, noise):
        probabilities, memo = self.learner.act(state[0], round, noise)
        return probabilities, (memo, probabilities, bj.Decided(state[2]))

    def update(self, state, round, memo, arm, reward):
        entry = jnp.concatenate([jnp.array([arm, reward, memo[2].value]), memo[1]])
        after = self.learner.update(state[0], round, memo[0], arm, reward)
        return after, state[1].at[round.step].set(entry), state[2] + 1


def told(learners, tasks, feedback):
    """For each learner in the last of two runs: its state, and what it was told of each step."""
    steps, experts, arms = tasks.advice.shape
    problem, logged = bj.Problem(arms, experts, steps), {k: Logged(x) for k, x in learners.items()}
    play = functools.partial(bj.play_tasks, problem=problem, learners=logged, tasks=tasks)
    played = jax.jit(jax.vmap(functools.partial(play, feedback=feedback)))(jax.random.split(KEY))
    assert all(x.all() for x in played.valid.values())
    return problem, jax.tree.map(lambda x: np.asarray(x[-1]), played.states)


def ridge_fit(tasks, log, ridge=10):
    steps = np.flatnonzero(log[:, 0] >= 0)
    advice = np.asarray(tasks.advice, float)[steps, :, log[steps, 0].astype(int)]
    x = np.column_stack([advice - 0.5, np.ones(len(steps))])
    return np.linalg.solve(ridge * np.eye(x.shape[1]) + x.T @ x, x.T @ (log[steps, 1] - 0.5))[:-1]


class Documented(bj.RidgeLearner):
    """With the prediction as its memo, which a late update must not trust."""

    def act(self, state, round, noise):
        prediction = self.predict(state, round)
        return bj.greedy(prediction.means), prediction


@pytest.mark.parametrize(
    ("feedback", "experts", "backend"),
    [
        slow(LATE, 5, "auto"),
        slow(RARE, 5, "auto"),
        (BOTH, 5, "auto"),
        *(slow(x, DEFER_ABOVE + 4, y) for x in (LATE, RARE) for y in ("auto", "reference")),
    ],
)
def test_linear_learners_hold_the_ridge_fit_to_what_they_were_told(feedback, experts, backend):
    learners = {x: LEARNERS[x] for x in ("meta_cmab", "lin_ts", "square_cb")} | {
        "own": Documented()
    }
    tasks = random_tasks(1000, experts, 3)
    with bj.use_backend(backend):
        problem, states = told(learners, tasks, feedback)
    for name, (state, log, _) in states.items():
        weights = learners[name].expert_weights(jax.tree.map(jnp.asarray, state), problem)
        np.testing.assert_allclose(weights, ridge_fit(tasks, log), atol=1e-4, err_msg=name)
        heard = log[:, 0] >= 0
        assert heard[: 1000 - feedback.delay].mean() == pytest.approx(feedback.rate or 1, abs=0.05)
        # A decision is made after all that was decided over `delay` steps before it was told.
        known = np.concatenate([np.zeros(feedback.delay + 1), np.cumsum(heard)])[:1000]
        np.testing.assert_array_equal(log[heard, 2], known[heard])
        assert not heard[1000 - feedback.delay :].any()


@pytest.mark.parametrize("feedback", [slow(LATE), slow(RARE), BOTH])
def test_importance_weights_use_the_probability_of_the_decision(feedback):
    tasks = random_tasks(400, 5, 3)
    _, states = told({"p": bj.Exp4P(), "ix": bj.Exp4IX()}, tasks, feedback)
    policies = np.eye(3)[np.asarray(tasks.advice).argmax(2)]

    def heard(log):
        return [(policies[t], int(x[0]), x[1], x[3:]) for t, x in enumerate(log) if x[0] >= 0]

    gains, bonus = np.zeros(5), np.sqrt(np.log(6 / 0.1) / 1200)
    for policy, arm, reward, probabilities in heard(states["p"][1].astype(float)):
        estimates = (reward * np.eye(3)[arm] + bonus) / probabilities
        gains += np.sqrt(np.log(6) / 1200) / 2 * (policy @ estimates - estimates.mean())
    np.testing.assert_allclose(states["p"][0].value, gains, atol=1e-4)

    losses, disagreement, gamma = np.zeros(5), 1, np.sqrt(2 * np.log(6) / 1200) / 2
    for policy, arm, reward, probabilities in heard(states["ix"][1].astype(float)):
        disagreement += policy.max(0).sum()
        rate = np.sqrt(np.log(5) / disagreement)
        losses += rate * policy[:, arm] * (1 - reward) / (probabilities[arm] + gamma)
    found = states["ix"][0].log.value
    np.testing.assert_allclose(found - found.mean(), losses.mean() - losses, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", LEARNERS)
def test_the_scan_equals_single_steps_with_a_queue(name):
    learner, tasks = LEARNERS[name], random_tasks(40, 5, 3)
    tasks = tasks._replace(context=np.random.default_rng(0).random((40, 2), np.float32))
    problem = bj.Problem(3, 5, 40, context_shape=(2,), regions=Regions(4))
    late = functools.partial(bj.play_tasks, feedback=bj.Feedback(delay=6), block=9)
    played = jax.jit(late)(KEY, problem, {name: learner}, tasks)
    decide, learn, state, queue = jax.jit(bj.decide), jax.jit(bj.learn), learner.init(problem), []
    draws = jax.jit(lambda step: bj.step_draws(KEY, learner, problem, step, name))
    for step, (advice, rewards) in enumerate(zip(*tasks[:2], strict=True)):
        round = bj.Round.of(problem, advice, context=tasks.context[step], step=step)
        decision = decide(learner, state, round, draws(step))
        assert played.earned[name][step] == pytest.approx(
            float(decision.probabilities @ rewards), abs=1e-4
        )
        queue.append((round, decision, rewards[decision.arm]))
        state = learn(learner, state, *queue.pop(0)) if len(queue) > 6 else state


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{"delay": 10**6}, {"feedback_rate": 0}])
def test_with_no_feedback_nothing_is_learned_in_a_sweep_or_a_replay(keys):
    tasks = random_tasks(30, 5, 3)
    for results in (
        bj.run_cdm("meta_cmab", expert_model="oracle", deltas=0, steps=30, seeds=2, **keys),
        bj.run_arrays(tasks.advice, tasks.rewards, "meta_cmab", seeds=2, **keys),
    ):
        assert (results.expert_weight.sel(learner="meta_cmab") == 0).all()


class Remembers(bj.Learner):
    part: str

    def init(self, problem):
        return jnp.zeros(problem.experts), jnp.zeros((), int)

    def act(self, state, round, noise):
        scores = round.gather(state[0]) @ round.centred
        probabilities = jax.nn.softmax(scores)
        parts = {
            "scores": scores,
            "count": state[1],
            "marked": bj.Decided(scores),
            "probabilities": probabilities,
            "inverse": 1 / probabilities,
            "choice": scores.argmax(),
            "advice": round.advice.sum(0),
        }
        return probabilities, {"used": parts[self.part], "unused": scores}

    def update(self, state, round, memo, arm, reward):
        return round.add(state[0], jnp.tanh(jnp.sum(*jax.tree.leaves(memo["used"])))), state[1] + 1


@pytest.mark.parametrize("part", ["marked", "probabilities", "inverse", "choice", "advice"])
def test_facts_about_a_decision_are_fit_for_delay(part):
    assert stale_parts(Remembers(part), bj.Round.blank(bj.Problem(3, 5, 9))) == []


@pytest.mark.parametrize("part", [slow("count"), "scores"])
def test_work_cached_from_the_state_is_named(part):
    message = r"wrong under delay: update reads memo\['used'\], which"
    with pytest.warns(UserWarning, match=message):
        bj.check_learner(Remembers(part))
    with pytest.raises(bj.LearnerError, match=message):
        bj.run_cdm({"mine": Remembers(part)}, expert_model="oracle", steps=9, seeds=1, delay=3)


@pytest.mark.slow
def test_a_check_with_a_delay_raises():
    assert bj.check_learner(Perceptron(), delay=20) is None
    with pytest.raises(bj.LearnerError, match="wrong under delay"):
        bj.check_learner(Remembers("scores"), delay=20)


@pytest.mark.parametrize(("arms", "backend"), [(3, "auto"), slow(12, "auto"), slow(3, "reference")])
def test_a_cond_on_the_step_stays_a_branch(arms, backend):
    class Refits(bj.Learner):
        def init(self, problem):
            return jnp.zeros(())

        def act(self, state, round, noise):
            return round.policies[0], None

        def update(self, state, round, memo, arm, reward):
            return jax.lax.cond(
                round.step % 4 == 1, lambda: state + round.step + 0 * reward, lambda: state
            )

    problem, tasks = bj.Problem(arms, 2, 12), random_tasks(12, 2, arms)
    play = functools.partial(bj.play_tasks, feedback=bj.Feedback(delay=3))
    with bj.use_backend(backend):
        runs = jax.jit(jax.vmap(lambda key: play(key, problem, {"x": Refits()}, tasks).states["x"]))
        lowered = runs.lower(keys := jax.random.split(KEY, 3))
    assert "stablehlo.case" in lowered.as_text()
    assert lowered.compile()(keys).tolist() == [1 + 5] * 3


def test_forgetting_equals_its_definition_in_float64():
    rng, regression = np.random.default_rng(0), bj.ForgettingRidge(ridge=2.0, decay=0.05)
    features, (targets, weights) = rng.normal(size=(200, 4, 3)), rng.random((2, 200))
    gram, moment = 2 * np.eye(4), np.zeros(4)
    for x, target, weight in zip(features[:, :, 1], targets, weights, strict=True):
        gram = 0.95 * gram + 0.05 * 2 * np.eye(4) + weight * np.outer(x, x)
        moment = 0.95 * moment + weight * target * x

    @jax.jit
    def fitted(regression):
        def step(state, row):
            return regression.learn(state, row[0], 1, *row[1:]), None

        state = jax.lax.scan(step, regression.init(4), (features, targets, weights))[0]
        return regression.weights(state), regression.predict(state, jnp.eye(4)).variances

    expected = np.linalg.solve(gram, moment), np.diag(np.linalg.inv(gram))
    np.testing.assert_allclose(fitted(regression), expected, atol=1e-5)
    lasting = fitted(bj.ForgettingRidge(2.0, 0.0))
    np.testing.assert_allclose(fitted(bj.Ridge(2.0)), lasting, atol=1e-5)


@pytest.mark.parametrize("allocator", [bj.ForcingBalance(), slow(bj.UCB())])
def test_single_steps_make_the_simulators_allocation(allocator):
    arms, goal = (
        bj.GaussianArms(jnp.array([0.25, 0.5, 0.75]), jnp.array([0.5, 1.0, 0.25])),
        bj.Goal(w=0.7),
    )
    trial = jax.jit(lambda: bj.simulate_tradeoff(KEY, arms, {"x": allocator}, goal, (60,)))()
    for_reward, for_choice = bits_at(bj.subkey(KEY, "steps"), jnp.arange(60))
    draws = arms.noise(for_reward), uniform_from(for_choice)

    def step(estimates, draws):
        arm, estimates = bj.next_arm(allocator, estimates, goal, draws[1])
        return estimates.after(arm, arms.means[arm] + arms.stds[arm] * draws[0]), None

    estimates = jax.lax.scan(step, bj.Estimates.empty(3), draws)[0]
    np.testing.assert_allclose(estimates.pulls / 60, trial.allocation[0, 0], atol=1e-6)
