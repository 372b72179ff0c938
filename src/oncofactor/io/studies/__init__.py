"""The study file of `discover`."""
