"""Statistics that the analyses share: arrays in, arrays out."""
