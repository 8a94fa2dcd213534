# Thompson sampling over the experts, with counts that fade.
discounted_ts:
  _target_: bandits_jax.learners.discounted_ts.DiscountedTS
