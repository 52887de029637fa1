"""What each tile does to a player, as the columns of a table that kernels read."""

# KEY is the bit that a tile gives, and LOCK the one that it needs. HEALTH is what entering it
# adds, BOUNCE is how many cells it throws, and a WATCHED tile's contacts are recorded.
BLOCKS, DEADLY, KEY, LOCK, ONE_WAY, CLIMBABLE, BOUNCE, HEALTH, COLLECT, WATCHED = range(10)
COLUMNS = 10
