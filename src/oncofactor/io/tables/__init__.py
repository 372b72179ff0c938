"""Delimited files and workbooks."""
