"""What a table's columns may be for, to start an experiment file from."""
