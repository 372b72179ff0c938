"""Values as they come: codes for missing, counts, stray samples, identical columns and platforms."""
