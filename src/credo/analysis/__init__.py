"""`analyze`: what an experiment says."""
