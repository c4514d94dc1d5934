"""`plan`: the chance that an experiment succeeds, before it runs."""
