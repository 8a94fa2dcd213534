"""Learners for bandits with expert advice, one to a module."""
