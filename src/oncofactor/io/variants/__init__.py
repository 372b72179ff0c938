"""Variant files and genomes."""
