"""Correlation and survival in cohorts of patients."""
