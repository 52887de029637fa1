"""`--rooms`: levels that are assembled from the user's own rooms."""
