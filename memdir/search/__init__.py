"""The index, ranking, the context budget and the token counter."""
