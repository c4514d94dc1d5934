"""An experiment as it stood at the end of each day, from that day's data alone."""
