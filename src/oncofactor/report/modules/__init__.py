"""Reports and figures of modules."""
