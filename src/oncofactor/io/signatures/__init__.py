"""Catalogues, signatures and their samples' labels."""
