"""Known signatures fitted to samples, and new ones learnt without labels."""
