# EXP4-IX over the experts and their opposites.
exp4ix_inverted:
  _target_: bandits_jax.learners.inverted.Inverted
  learner:
    _target_: bandits_jax.learners.exp4ix.Exp4IX
