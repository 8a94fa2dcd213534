"""Labelled results: their format on disk, merging, and statistics over seeds."""
