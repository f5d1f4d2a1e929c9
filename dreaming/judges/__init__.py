"""The one judging interface, and its back ends."""
