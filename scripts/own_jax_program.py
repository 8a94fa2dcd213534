"""Use the kernels inside your own `jit`, `vmap` and `scan`."""

import jax
import jax.numpy as jnp

import bandits_jax as bj

PROBLEM = bj.Problem(arms=4, experts=3, steps=500)


def mean_value(key, learner, distances):
    """One run, with each expert at a distance of your choice from the truth."""
    truth_key, bias_key, fit_key, context_key, reward_key, play_key = jax.random.split(key, 6)
    truth = bj.sample_bandit(truth_key, PROBLEM.arms)
    biased = jax.vmap(bj.bias_bandit, (0, None, 0))(jax.random.split(bias_key, 3), truth, distances)
    experts = jax.vmap(bj.fit_expert)(jax.random.split(fit_key, 3), biased)
    contexts = jax.random.uniform(context_key, (PROBLEM.steps, 2))
    advice = jax.vmap(bj.advise, (0, None), 1)(experts, contexts)

    def step(state, inputs):
        t, advice, values, rewards = inputs
        round = bj.Round.of(PROBLEM, advice, step=t)
        decision = bj.decide(learner, state, round, bj.step_draws(play_key, learner, PROBLEM, t))
        return bj.learn(learner, state, round, decision, rewards[decision.arm]), values[
            decision.arm
        ]

    values = bj.arm_values(truth, contexts)
    rewards = jax.random.bernoulli(reward_key, values).astype(float)
    inputs = jnp.arange(PROBLEM.steps), advice, values, rewards
    return jax.lax.scan(step, learner.init(PROBLEM), inputs)[1].mean()


if __name__ == "__main__":
    bj.setup()
    options = bj.compiler_options()
    many_runs = jax.jit(jax.vmap(mean_value, (0, None, None)), compiler_options=options)
    keys = jax.random.split(jax.random.key(0), 64)
    for learner in (bj.WMV(), bj.MetaCMAB(), bj.PooledCMAB()):
        value = many_runs(keys, learner, jnp.array([0.1, 0.5, 0.9])).mean()
        print(f"{type(learner).__name__}: {value:.3f}")
