"""From assignments and an event log to one row a unit."""
