"""The collective decision-making experiment: Perlin bandits and biased experts."""
