"""A grid of trainings on Dask, with a table and a plot of the spread over seeds."""

from pcgrl.models.runs import check_trainer_is_installed

check_trainer_is_installed()
