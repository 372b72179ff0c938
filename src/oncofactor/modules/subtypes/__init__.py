"""One subtype for each sample, from a graph of neighbours in every block."""
