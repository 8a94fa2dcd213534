"""Pure JAX functions of one run. They read no config, touch no file and print nothing."""
