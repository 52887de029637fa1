"""What any program needs: safe files, Ctrl-C, processes, Dask, and running a user's file."""
