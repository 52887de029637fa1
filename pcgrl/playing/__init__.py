"""Envs in which an agent plays a game's levels, by the rules that prove them."""
