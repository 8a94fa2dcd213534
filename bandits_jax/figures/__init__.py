"""Figures from saved results, in one style."""
