"""Reports and figures of signatures and tumours."""
