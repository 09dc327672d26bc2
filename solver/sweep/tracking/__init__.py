"""Carries a belief from sweep to sweep."""
