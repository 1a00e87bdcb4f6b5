"""How many digits are right, how many theory expects, and why there are not more."""
