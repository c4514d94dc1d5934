"""The four verbs from one experiment file."""
