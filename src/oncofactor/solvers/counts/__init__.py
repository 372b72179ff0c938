"""Fits of mutation counts by their likelihood."""
