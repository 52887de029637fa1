"""Shows, plays and edits levels.

A screen (in `screens`) holds the state and describes itself as a `Scene`. A front end (in `fronts`)
only draws scenes and reads keys.
"""
