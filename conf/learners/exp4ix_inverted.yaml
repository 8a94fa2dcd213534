# EXP4-IX over the experts and their opposites.
exp4ix_inverted:
  _target_: bandits_jax.Inverted
  learner:
    _target_: bandits_jax.Exp4IX
