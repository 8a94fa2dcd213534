"""The protocols of learners and worlds, the scan that plays them, and their checks."""
