"""The worlds that learners play in, one to a module."""
