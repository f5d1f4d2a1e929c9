"""Capture, and a reader per format."""
