"""The parts of the index pass."""
