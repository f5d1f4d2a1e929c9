"""Notes: their claims, citations and links, and edits that keep every other byte."""
