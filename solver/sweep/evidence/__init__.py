"""Weighs poses against each other and decides."""
