"""Each result in words and tables: the answer first, then the numbers, then the assumptions."""
