"""Seeing, playing and editing levels.

A screen (in `apps` and `live`) holds the state and describes itself as a `Scene`. A front end
(in `fronts`) only draws scenes and reads keys.
"""
