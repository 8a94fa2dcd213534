# Starts from the vote, and learns how far to depart from it.
pooled_cmab:
  _target_: bandits_jax.PooledCMAB
  vote_weight: 0.8
  vote_variance: 6.0
  intercept_variance: 0.05
  alike_expert_variance: 0.15
  varied_expert_variance: 1.0
  alike_arm_variance: 0.014
  varied_arm_variance: 0.04
  evidence_rate: 0.5
  exploration: 0.25
