"""`stress`: how much hidden bias a result survives."""
