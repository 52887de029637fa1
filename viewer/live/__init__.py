"""A view of one env while it runs, drawn by a process of its own.

The two sides exchange lines of JSON over pipes. The env's side never waits for the viewer.
"""
