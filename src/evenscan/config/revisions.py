"""A number per stage, raised whenever the stage gives another output for the same input.

Snakemake does not see edits to the library, so the rules and caches depend on these instead.
"""

CONVERSION = 3
LABELLING = 3
MATCHING = 2
TRAINING = 2
EVALUATION = 2
