"""Measurements of samples, and what is known about the samples."""
