"""How the synthetic files beside this one were made. Later releases must open them as they are.

`python -m tests.live_1.make FOLDER` writes new ones, for a new format version.
"""

import sys
from pathlib import Path

import jax.numpy as jnp

import bandits_jax as bj
from tests.live_tables import ARMS, drive, examples_of, growing_table


class Wins(bj.Learner):
    prior: float = 1.0

    def init(self, problem):
        return jnp.full(problem.experts, self.prior)

    def act(self, state, round, noise):
        return bj.greedy(round.gather(state) @ round.centred), None

    def update(self, state, round, memo, arm, reward):
        return round.add(state, round.present * round.advice[:, arm] * reward)

    def expert_weights(self, state, problem):
        return state


LEARNERS = {"default": "pooled_cmab", "memos": bj.MetaMAB(random_expert=False), "own": Wins(2.0)}

if __name__ == "__main__":
    table, columns = growing_table(tasks=200), ["topic", "length"]
    for name, learner in LEARNERS.items():
        live = bj.Live(ARMS, learner, context=examples_of(table, columns), steps=150)
        drive(live, table, columns, delay=2)
        live.decide({"w0": [0.1, 0.2, 0.9], "Zoë": "dog"}, {"topic": "new", "length": None})
        live.save(Path(sys.argv[1]) / f"{name}.live")
        print(name, live.pending, live.expert_weights)
