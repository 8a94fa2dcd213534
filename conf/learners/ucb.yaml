# Maximise the reward alone.
ucb:
  _target_: bandits_jax.allocation.ucb.UCB
