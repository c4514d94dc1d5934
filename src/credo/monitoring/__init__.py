"""Replay an experiment day by day, under a rule that is safe to apply every day."""
