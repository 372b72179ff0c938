"""Copy-number segments and structural variants, as catalogues and scar scores."""
