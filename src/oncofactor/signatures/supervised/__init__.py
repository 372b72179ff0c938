"""Signatures learnt together with a classifier (Goossens et al. 2024)."""
