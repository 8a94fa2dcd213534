"""One whole run of each experiment, from its key to its measures."""
