"""What joins the kernels of a built-in game, or of a plain game file, into a `Referee`."""
