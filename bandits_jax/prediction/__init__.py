from bandits_jax.command import Command, deferred
from bandits_jax.settings import Keys

COMMAND = Command("TO WRITE", Keys, (), deferred(f"{__name__}.run:run"))
