"""Masked joint NMF."""
