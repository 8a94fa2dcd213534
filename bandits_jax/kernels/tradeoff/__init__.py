"""Trading reward against estimation error."""
