"""Simulator, benchmark and diagnosis."""
