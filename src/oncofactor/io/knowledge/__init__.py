"""Gene names, gene sets and networks, and their downloads."""
