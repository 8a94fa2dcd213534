# Maximise the reward alone.
ucb:
  _target_: bandits_jax.kernels.tradeoff.learners.UCB
  exploration: 1.0
