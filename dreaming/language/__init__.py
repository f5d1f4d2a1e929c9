"""Shallow reading of people's text with no model: sentences, the values they name, and how they are meant."""
