"""Tests of exposures against what else is known of the tumours."""
