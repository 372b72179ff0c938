"""Pathways and upstream regulators of lists of genes."""
