"""`pool`: past experiments become the next prior."""
