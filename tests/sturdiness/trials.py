"""How many random cases a test tries."""

import os


def seeds(usual):
    """A quick slice, or as many as the environment variable LOOPWRIGHT_TRIALS asks for."""
    return range(int(os.environ.get("LOOPWRIGHT_TRIALS", usual)))
