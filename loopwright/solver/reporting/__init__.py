"""Plots, measures, files and reports of runs. Each module is imported when it is first needed."""
