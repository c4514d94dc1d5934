"""Rows that each hold totals or summaries over many units."""
