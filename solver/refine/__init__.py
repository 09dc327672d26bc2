"""Aligns a pose."""
