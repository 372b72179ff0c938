"""Reports and figures of the evidence for biomarkers."""
