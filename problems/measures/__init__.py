"""What is measured from the tiles alone: regions, distances, counts and patterns."""
