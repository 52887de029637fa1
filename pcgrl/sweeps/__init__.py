"""A grid of trainings on Dask, with a table and a plot of the spread over seeds."""
