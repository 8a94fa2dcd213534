"""The same learners and allocators, one real decision at a time."""
