"""Write a world and a learner that uses its context, sweep a field of each, and plot them."""

import jax
import jax.numpy as jnp

import bandits_jax as bj


class Turncoats(bj.Perlin):
    """The first half of the experts invert their advice once this share of the run is over."""

    at: float = 0.5

    def rounds(self, state, steps):
        state, block = super().rounds(state, steps)
        late, fickle = steps >= self.at * self.steps, jnp.arange(self.experts) < self.experts // 2
        turned = (late[:, None] & fickle[None])[:, :, None]
        advice = block.round.advice
        return state, block.with_advice(jnp.where(turned, 1 - advice, advice))


class Wanderers(bj.World):
    """Each expert's honesty takes a random walk, from -1 (always inverted) to 1."""

    speed: float = 0.05

    def init(self, key):
        start, walk = jax.random.split(key)
        return walk, jax.random.uniform(start, (self.experts,), minval=-1)

    def rounds(self, state, steps):
        def step(honesty, key):
            move, truth, luck = jax.random.split(key, 3)
            honesty = jnp.clip(honesty + self.speed * jax.random.normal(move, honesty.shape), -1, 1)
            values = jax.random.uniform(truth, (self.arms,))
            round = bj.Round.of(self.problem, 0.5 + jnp.outer(honesty, values - 0.5))
            return honesty, bj.Step(round, jax.random.uniform(luck) < values, values)

        key, honesty = state
        honesty, block = jax.lax.scan(step, honesty, bj.keys_at(key, steps))
        return (key, honesty), block


class Local(bj.MetaCMAB):
    """meta-CMAB with its own weights on each side of a line through the context, and forgetting."""

    decay: float = 0.01

    @property
    def regression(self):
        return bj.ForgettingRidge(self.ridge, self.decay)

    def features(self, round):
        advice, left = round.by_expert(round.centred), round.context[0] < 0.5
        return jnp.concatenate([advice * left, advice * ~left])


if __name__ == "__main__":
    bj.setup()
    world = Turncoats(at=[0.3, 0.6], delta=0.1, show_context=True)
    learners = {"meta_cmab": "meta_cmab", "local": Local(ridge=1.0, decay=[0.003, 0.03])}
    results = bj.run_cdm(learners, world=world, seeds=20)
    print(bj.compare(results, "local[decay=0.03]", "meta_cmab").to_dataframe().round(3))
    bj.plot(results)["reward_over_time"].savefig("own_world.png")
