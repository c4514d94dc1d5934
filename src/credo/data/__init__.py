"""Files and tables in, small summaries out. Rows go no further than this layer."""
