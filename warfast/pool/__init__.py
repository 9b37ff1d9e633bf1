"""Rows: reading and scaling them, and knowing which are labelled."""
