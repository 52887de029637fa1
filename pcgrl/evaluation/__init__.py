"""Judging levels and generators: `check`, the scorecard, its baselines, and figures."""
