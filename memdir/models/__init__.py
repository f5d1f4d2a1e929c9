"""Embedded models and large ones."""
