"""Limits on what may leave the hospital, in a report or with a model."""

FEWEST_PATIENTS = 11  # behind any figure, name or picture
OLDEST_AGE = 89  # greater ages can identify a person
