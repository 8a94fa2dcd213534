# A yardstick: one meta-CMAB for each true region.
region_oracle:
  _target_: bandits_jax.learners.region_oracle.RegionOracle
