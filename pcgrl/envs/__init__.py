"""Gymnasium's Env and VectorEnv over the engine."""
