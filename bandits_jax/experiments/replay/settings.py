"""The keys of `replay`."""

from bandits_jax.errors import require
from bandits_jax.settings import FeedbackKeys, SweepSettings, key
from bandits_jax.tables.keys import TableKeys


class ReplaySettings(FeedbackKeys, TableKeys, SweepSettings):
    shuffle: bool = key(True, "Play each seed's tasks in a random order, or all as sorted by id")

    def check_combination(self) -> None:
        super().check_combination()
        shuffled = self.shuffle and "shuffle" in self.model_fields_set
        require(self.order_by is None or not shuffled, "shuffle", "true", "left out with order_by")
