"""Stand-ins for released names that our own code no longer uses. The table names them."""
