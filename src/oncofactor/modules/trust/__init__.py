"""How far modules can be trusted: shuffled and held-out fits, links between blocks, and verdicts."""
