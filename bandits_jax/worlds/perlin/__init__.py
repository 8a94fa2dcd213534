"""The world of Abels et al.: Perlin landscapes, biased copies, and experts trained on them."""
