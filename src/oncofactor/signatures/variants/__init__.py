"""From variant records to catalogues of mutations."""
