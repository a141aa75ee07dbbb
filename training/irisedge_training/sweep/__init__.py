"""Many recipes on one data set: the papers' grids, and the table of them all."""
