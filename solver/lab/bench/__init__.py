"""Compares methods, and switches within a method, over many worlds."""
