"""The keys of `replay`."""

from bandits_jax.settings import FeedbackKeys, SweepSettings, key
from bandits_jax.tables.keys import TableKeys


class ReplaySettings(FeedbackKeys, TableKeys, SweepSettings):
    shuffle: bool = key(True, "Play each seed's tasks in a random order, or all as sorted by id")
