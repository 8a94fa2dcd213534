"""Use the kernels inside your own `jit`, `vmap` and `scan`."""

import jax
import jax.numpy as jnp

import bandits_jax as bj

PROBLEM = bj.Problem(arms=4, experts=3, steps=500)


def mean_value(key, learner, distances):
    """One run, with each expert at a distance of your choice from the truth."""
    truth_key, bias_key, fit_key, context_key, play_key = jax.random.split(key, 5)
    truth = bj.sample_bandit(truth_key, PROBLEM.arms)
    biased = jax.vmap(bj.bias_bandit, (0, None, 0))(jax.random.split(bias_key, 3), truth, distances)
    experts = jax.vmap(bj.fit_expert)(jax.random.split(fit_key, 3), biased)
    contexts = jax.random.uniform(context_key, (PROBLEM.steps, 2))
    advice = jax.vmap(bj.advise, (0, None), 1)(experts, contexts)

    def step(state, inputs):
        advice, values, (noise_key, arm_key, reward_key) = inputs
        round = bj.Round.of(PROBLEM, advice)
        probabilities, memo = learner.act(state, round, learner.noise(noise_key, PROBLEM))
        arm = bj.draw_arm(arm_key, probabilities)
        reward = jax.random.bernoulli(reward_key, values[arm]).astype(float)
        return learner.update(state, round, memo, arm, reward), values[arm]

    inputs = advice, bj.arm_values(truth, contexts), jax.random.split(play_key, (PROBLEM.steps, 3))
    return jax.lax.scan(step, learner.init(PROBLEM), inputs)[1].mean()


if __name__ == "__main__":
    many_runs = jax.jit(jax.vmap(mean_value, (0, None, None)))
    keys = jax.random.split(jax.random.key(0), 64)
    for learner in (bj.WMV(), bj.MetaCMAB(), bj.PooledCMAB()):
        value = many_runs(keys, learner, jnp.array([0.1, 0.5, 0.9])).mean()
        print(f"{type(learner).__name__}: {value:.3f}")
