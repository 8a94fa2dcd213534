"""pooled_cmab in float64, with plain matrices, for rounds with everyone present."""

import itertools

import numpy as np
from scipy.special import softmax

from tests.oracle import greedy


class Kalman:
    def __init__(self, variances, kept=1.0, diagonal=False):
        self.mean, self.prior = np.zeros(len(variances)), np.diag(variances)
        self.covariance, self.kept, self.diagonal = self.prior, kept, diagonal

    def observe(self, x, error, noise=1.0):
        gain = self.covariance @ x / (noise + x @ self.covariance @ x)
        after = self.covariance - np.outer(gain, x @ self.covariance)
        after = np.diag(np.diag(after)) if self.diagonal else after
        self.mean = self.kept * (self.mean + gain * error)
        self.covariance = self.kept**2 * after + (1 - self.kept**2) * self.prior


class GivenShared(Kalman):
    """After each reward, drops the experts' covariances that the last three weights leave."""

    def observe(self, x, error):
        super().observe(x, error)
        cross = self.covariance[:-3, -3:]
        through = cross @ np.linalg.pinv(self.covariance[-3:, -3:]) @ cross.T
        self.covariance[:-3, :-3] = through + np.diag(np.diag(self.covariance[:-3, :-3] - through))


class Pooled:
    """`categories` has an entry for each coordinate of the context: 0 for a number."""

    def __init__(self, arms, experts, steps, categories=()):
        crowding, self.count, self.noise = 4 / experts, 0, 0.2
        alike, varied = 0.08 * crowding, 0.4 * crowding**0.6
        self.lasting = [
            Kalman([own] * experts + [4.5, 0.01, contrast])
            for own, contrast in ((alike, 0), (alike, 4), (varied, 0))
        ] + [Kalman([4.5, 0.01], diagonal=True) for _ in range(2)]
        for model, place in zip(self.lasting, [experts] * 3 + [0] * 2, strict=True):
            model.mean[place] = 0.3
        self.offsets, self.precisions = np.zeros((3, arms)), np.tile([[500.0], [500], [25]], arms)
        self.evidence, self.direction = np.array([0, 0.7, -2.1, -1.2, -0.7]), np.zeros(experts)
        self.moments = np.array([0.0, 1.0])
        self.by_arm = [Kalman([0.06 * crowding] * experts, diagonal=True) for _ in range(arms)]
        self.moving = [
            Kalman([1.4 * crowding**0.6] * experts + [0.01], kept, experts > 64)
            for kept in (0.93, 0.988)
        ]
        self.cell_prior, self.cells, self.grids = [crowding**0.6] * experts + [0.01], {}, []
        for cuts in itertools.product(*(range(2 if x else 7) for x in categories)):
            parts = tuple((x or 2) ** n for x, n in zip(categories, cuts, strict=True))
            if sum(cuts) == 1 or (1 < sum(cuts) <= 6 and np.prod(parts) <= steps / 4):
                self.grids.append(parts)
        self.odds = np.array([-5.0, -5.0] + [3 - np.log(len(self.grids)) for _ in self.grids])
        self.leads = np.zeros(len(self.odds))

    def act(self, advice, context):
        self.centred, ones = advice - 0.5, np.ones(advice.shape[1])
        vote = self.centred.mean(0)
        length = np.hypot(np.linalg.norm(self.direction), 1e-6)
        self.contrast = self.direction @ (self.centred - vote) / length
        balanced = vote - self.moments[0] / self.moments[1] * self.contrast
        self.x = [np.vstack([self.centred, vote, ones, self.contrast / np.sqrt(len(advice))])] * 3
        self.x += [np.stack([vote, ones]), np.stack([balanced, ones])]
        on_arms = np.array(
            [model.mean @ x for model, x in zip(self.by_arm, self.centred.T, strict=True)]
        )
        models = list(zip(self.lasting, self.x, strict=True))
        self.means = np.array([m.mean @ x for m, x in models])
        self.variances = np.array([np.diag(x.T @ m.covariance @ x) for m, x in models])
        self.means[:3] += self.offsets + on_arms
        self.variances[:3] += 1 / self.precisions
        self.mean, self.variance = (
            softmax(self.evidence) @ x for x in (self.means, self.variances)
        )
        cells = [(grid, *np.floor(context * grid)) for grid in self.grids]
        fresh = {cell: Kalman(self.cell_prior, diagonal=True) for cell in cells}
        self.rivals = self.moving + [self.cells.setdefault(x, fresh[x]) for x in cells]
        self.plain, self.shares = (
            np.vstack([self.centred, ones]),
            softmax([0, *(self.leads + self.odds)]),
        )
        mixed = self.shares @ np.vstack([self.mean, *(m.mean @ self.plain for m in self.rivals)])
        return greedy(mixed + 0.45 * np.sqrt(self.variance))

    def update(self, arm, reward):
        target, self.count, x = reward - 0.5, self.count + 1, self.plain[:, arm]
        missed, errors = (
            target - self.mean[arm],
            np.array([target - m.mean @ x for m in self.rivals]),
        )
        surprise = self.shares @ [missed**2 / (1 + self.variance[arm]), *errors**2]
        self.noise += (surprise - self.noise) / (self.count + 10)
        self.leads = np.maximum(
            0.998 * self.leads + 0.6 * (missed**2 - errors**2) / self.noise, -10
        )
        for model, error in zip(self.rivals, errors, strict=True):
            model.observe(x, error)
        own, widths = target - self.means[:, arm], 1 + self.variances[:, arm]
        left = softmax(self.evidence[:3]) @ own[:3]
        self.evidence -= (own**2 / widths / self.noise + np.log(widths)) / 2
        for model, features, error in zip(self.lasting, self.x, own, strict=True):
            model.observe(features[:, arm], error)
        self.precisions[:, arm] += 1
        self.offsets[:, arm] += own[:3] / self.precisions[:, arm]
        self.by_arm[arm].observe(self.centred[:, arm], left, 1 + self.variance[arm])
        self.moments *= self.count / (self.count + 1)
        self.moments += [self.centred.mean(0) @ self.contrast, self.contrast @ self.contrast]
        dissent = self.centred - self.centred.mean(0)
        self.direction = self.direction * self.count / (self.count + 1) + dissent @ self.contrast
        self.direction += 1e-3 * dissent[:, arm]
