"""A network that chooses which of a search's candidate edits the solver is to judge."""
