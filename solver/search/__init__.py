"""Proposes poses."""
