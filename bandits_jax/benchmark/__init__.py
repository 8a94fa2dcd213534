"""Checking and timing the simulator on the device at hand."""
