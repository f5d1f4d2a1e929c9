"""Prompts, page and note templates, and the agent skill. Data only."""
