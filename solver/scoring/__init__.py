"""The challenge's score, and the report."""
