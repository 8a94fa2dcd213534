"""The experiment in plain float64 NumPy, one run and one step at a time, as the formulas read.

It shares no code with the package. Tests compare against it, and the benchmark times it.
"""

import math

import numpy as np
from scipy.special import betainc, softmax


def smoothstep(t):
    return betainc(7, 7, np.clip(t, 0, 1))


def perlin(angles, points):
    """angles [arms, grid, grid], points [n, 2] -> values [n, arms]."""
    cells = angles.shape[1] - 1
    corner = np.minimum(np.floor(points * cells), cells - 1).astype(int)
    inside = points * cells - corner
    fade, noise = smoothstep(inside), 0
    for i, j in np.ndindex(2, 2):
        angle = angles[:, corner[:, 0] + i, corner[:, 1] + j]
        dot = np.cos(angle) * (inside[:, 0] - i) + np.sin(angle) * (inside[:, 1] - j)
        noise += dot * np.abs(1 - i - fade[:, 0]) * np.abs(1 - j - fade[:, 1])
    return smoothstep(0.5 + noise / math.sqrt(2)).T


def midpoints(side):
    return (np.array(list(np.ndindex(side, side))) + 0.5) / side


def biased(rng, angles, target):
    cauchy, points = rng.standard_cauchy(angles.shape), midpoints(16)
    truth, knots = perlin(angles, points), np.cos(np.arange(9) * np.pi / 8)

    def turned(rho):
        return angles + 2 * np.arctan2((1 - rho) * cauchy, 1 + rho)

    curve = [((perlin(turned(rho), points) - truth) ** 2).mean() for rho in knots]
    curve = np.maximum.accumulate(curve / ((2 * truth - 1) ** 2).mean())
    return turned(np.interp(target, curve, knots) if target < 1 else -1)


def kernel(a, b, laplacian):
    u = (a[:, None] - b[None]) * math.sqrt(12)
    return np.exp(-np.abs(u).sum(2)) if laplacian else (1 + 5 * (u**2).sum(2)) ** -0.1


def posterior(samples, targets, points, laplacian):
    """The kernel ridge mean and standard deviation at `points`."""
    similarity = kernel(samples, points, laplacian)
    gram = kernel(samples, samples, laplacian) + 0.1 * np.eye(len(samples))
    solved = np.linalg.solve(gram, similarity)
    return solved.T @ targets, np.sqrt(1 - (solved * similarity).sum(0))


def advice(data, points, laplacian):
    """`data` has each arm's samples and centred rewards."""
    fitted = np.concatenate([posterior(x, y, x, laplacian)[0] for x, y in data])
    means = np.stack([posterior(x, y, points, laplacian)[0] for x, y in data], 1)
    return np.clip((means - fitted.min()) / np.ptp(fitted), 0, 1)


def kernel_ucb_pulls(contexts, outcomes, ties, laplacian):
    """Each arm keeps the inverse of its Gram matrix, grown by one row at each pull."""
    arms = outcomes.shape[1]
    rows, inverses, pulls = [[] for _ in range(arms)], [np.zeros((0, 0))] * arms, []
    for t, context in enumerate(contexts):
        similarity = kernel(contexts[:t], context[None], laplacian)[:, 0]
        solved = [inverse @ similarity[own] for inverse, own in zip(inverses, rows, strict=True)]
        variances = np.array([1 - s @ similarity[own] for s, own in zip(solved, rows, strict=True)])
        bounds = [solved[k] @ outcomes[rows[k], k] for k in range(arms)] + np.sqrt(variances)
        arm = np.argmax((bounds == bounds.max()) * ties[t])
        edge = np.append(solved[arm], -1)
        inverses[arm] = np.pad(inverses[arm], (0, 1)) + np.outer(edge, edge) / (
            variances[arm] + 0.1
        )
        rows[arm].append(t)
        pulls.append(arm)
    return np.array(pulls)


def greedy(scores):
    best = scores >= scores.max(-1, keepdims=True) - 1e-9
    return best / best.sum(-1, keepdims=True)


def with_random_expert(xi, c):
    policies = np.vstack([greedy(xi), np.full(xi.shape[1], 1 / xi.shape[1])])
    return policies, np.zeros_like(policies) if c is None else np.vstack([c, 0.5 + 0 * c[0]])


class Vote:
    def __init__(self, arms, experts, steps, features):
        self.arms, self.experts, self.steps, self.features = arms, experts, steps, features
        self.start()

    def start(self):
        pass

    def act(self, xi, c, draw):
        return greedy(((1 if c is None else np.log(c / (1 - c))) * (xi - 0.5)).sum(0))

    def update(self, arm, reward):
        pass


class MetaMAB(Vote):
    def start(self):
        self.alpha, self.beta = np.ones(self.experts + 1), np.ones(self.experts + 1)

    def act(self, xi, c, draw):
        weight = 0 if c is None else 100
        policies, c = with_random_expert(xi, c)
        samples = draw(self.alpha + weight * c.mean(1), self.beta + weight * (1 - c.mean(1)))
        self.followed = samples.argmax()
        return policies[self.followed]

    def update(self, arm, reward):
        self.alpha[self.followed] += reward
        self.beta[self.followed] += 1 - reward


class Exp4P(Vote):
    def start(self):
        self.w = np.ones(self.experts + 1)
        self.gamma = math.sqrt(math.log(self.experts + 1) / (self.arms * self.steps))

    def act(self, xi, c, draw):
        self.policies, c = with_random_expert(xi, c)
        p = (softmax(self.gamma / 2 * 100 * c + self.w[:, None], 0) * self.policies).sum(0)
        self.p = p / p.sum()
        return self.p

    def update(self, arm, reward):
        ratios = self.policies / np.maximum(self.p, 1e-6)
        bonus = math.sqrt(math.log((self.experts + 1) / 0.1) / (self.arms * self.steps))
        self.w += self.gamma / 2 * (ratios[:, arm] * reward + ratios.sum(1) * bonus)


class Exp4IX(Vote):
    def start(self):
        self.w, self.total = np.zeros(self.experts), 1.0

    def act(self, xi, c, draw):
        self.policies = greedy(xi)
        self.p = softmax(self.w) @ self.policies
        return self.p

    def update(self, arm, reward):
        gamma = math.sqrt(2 * math.log(self.experts + 1) / (self.arms * self.steps)) / 2
        self.total += self.policies.max(0).sum()
        eta = math.sqrt(math.log(self.experts) / self.total)
        self.w -= eta * self.policies[:, arm] * (1 - reward) / (self.p[arm] + gamma)


class MetaCMAB(Vote):
    def start(self):
        self.a, self.b = 10 * np.eye(self.features), np.zeros(self.features)

    def predict(self, xi, c):
        self.y = np.vstack([xi - 0.5, *([] if c is None else [c - 0.5]), np.ones(self.arms)]).T
        solved = np.linalg.solve(self.a, self.y.T)
        return self.b @ solved, np.sqrt((self.y.T * solved).sum(0))

    def act(self, xi, c, draw):
        return greedy(sum(self.predict(xi, c)))

    def update(self, arm, reward):
        self.a += np.outer(self.y[arm], self.y[arm])
        self.b += (reward - 0.5) * self.y[arm]


class SquareCB(MetaCMAB):
    def act(self, xi, c, draw):
        means, _ = self.predict(xi, c)
        gamma = 100 * math.sqrt(self.arms * self.steps / (8 * (1 + math.log(self.steps))))
        best = greedy(means)
        p = np.where(best > 0, 0, 1 / (self.arms + gamma * (means.max() - means)))
        return p + best * (1 - p.sum())


def expert_advice(rng, angles, points, trained_by_ucb):
    arms, laplacian = len(angles), rng.random() < 0.5
    contexts = rng.random((100 * arms if trained_by_ucb else 100, 2))
    outcomes = (rng.random((len(contexts), arms)) < perlin(angles, contexts)) - 0.5
    if trained_by_ucb:
        pulls = kernel_ucb_pulls(contexts, outcomes, rng.random(outcomes.shape), laplacian)
        data = [(contexts[pulls == k], outcomes[pulls == k, k]) for k in range(arms)]
        return advice(data, points, laplacian)
    fitted, means = np.split(
        posterior(contexts, outcomes, np.vstack([contexts, points]), laplacian)[0], [100]
    )
    return np.clip((means - fitted.min()) / np.ptp(fitted), 0, 1)


def run(seed, arms, experts, delta, steps=1000, trained_by_ucb=False):
    """The scaled rewards of the paper's four learners, with homogeneous experts."""
    rng = np.random.default_rng(seed)
    angles, points = rng.uniform(0, 2 * np.pi, (arms, 5, 5)), rng.random((steps, 2))
    values = perlin(angles, points)
    panel = [biased(rng, angles, delta) for _ in range(experts)]
    xi = np.stack([expert_advice(rng, own, points, trained_by_ucb) for own in panel], 1)
    learners = [
        kind(arms, experts, steps, experts + 1) for kind in (Vote, MetaMAB, Exp4P, MetaCMAB)
    ]
    earned = np.zeros(len(learners))
    for t in range(steps):
        rewards = rng.random() < values[t]
        for index, learner in enumerate(learners):
            arm = rng.choice(arms, p=learner.act(xi[t], None, rng.beta))
            learner.update(arm, float(rewards[arm]))
            earned[index] += values[t, arm]
    return (earned - values.min(1).sum()) / np.ptp(values, axis=1).sum()


def best_allocation(means, stds, w, floor):
    """Bisection on the logarithm of the multiplier. Needs w < 1 and a best arm with variance."""
    pulls, gaps = (1 - w) * stds / (2 * len(means)), w * (means.max() - means)
    low, high = -200.0, 200.0
    for _ in range(120):
        middle = (low + high) / 2
        shares = np.maximum(floor, (pulls / (math.exp(middle) + gaps)) ** (2 / 3))
        low, high = (middle, high) if shares.sum() > 1 else (low, middle)
    return shares
