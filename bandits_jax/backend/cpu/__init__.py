"""The forms that a CPU vectorises."""
