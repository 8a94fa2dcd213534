"""Running an experiment over many seeds: chunks, devices, saving and resuming."""
