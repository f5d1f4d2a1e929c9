"""A small memory with faults for a dream to find. Data only."""
