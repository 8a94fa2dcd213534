"""Trading reward against estimation error: the objective, its optimum, and the allocators."""
