"""Past experiments: how they are read, chosen and added to."""
