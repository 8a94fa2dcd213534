"""Write a learner, sweep its hyperparameter, and plot it against two built-in ones."""

import jax.numpy as jnp

import bandits_jax as bj


class Perceptron(bj.Learner):
    """A weighted vote whose weights move toward the experts who explain each reward."""

    rate: float = 0.3

    def init(self, problem):
        return jnp.full(problem.experts, 1 / problem.rows)

    def act(self, weights, round, noise):
        return bj.greedy(round.gather(weights) @ round.centred), None

    def update(self, weights, round, memo, arm, reward):
        advice = round.centred[:, arm]
        error = reward - round.problem.reward_centre - round.gather(weights) @ advice
        return round.add(weights, self.rate * error * advice)


if __name__ == "__main__":
    bj.setup()
    bj.check_learner(Perceptron())
    learners = {"wmv": "wmv", "meta_cmab": "meta_cmab", "mine": Perceptron(rate=[0.01, 0.1, 1.0])}
    results = bj.run_cdm(learners, configuration="heterogeneous")
    print(bj.compare(results, "mine[rate=0.1]", "meta_cmab").to_dataframe().round(3))
    bj.plot(results)["reward_by_bias"].savefig("own_learner.png")
