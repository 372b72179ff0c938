"""Read the files of copy-number and structural-variant callers."""
