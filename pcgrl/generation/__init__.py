"""Making good levels: attempts by a policy or by search, repair, and the choice of method."""
