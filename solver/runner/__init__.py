"""Solves a folder of scenarios under a time and a memory budget."""
