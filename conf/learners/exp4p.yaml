# Exponential weights over the experts' greedy policies.
exp4p:
  _target_: bandits_jax.Exp4P
  delta: 0.1
  confidence_weight: 100.0
  p_min: 0.0
