"""Evidence from CRISPR screens and competition assays."""
