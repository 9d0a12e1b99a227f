"""Time each feature at a small size and at ten times that, and print Markdown tables.

A figure is CPU time in a new process: of the first use, and of a repeat. Growth over 12 times is in bold.
"""

import cProfile
import pstats
from argparse import ArgumentParser
from functools import partial
from itertools import groupby
from time import process_time

from features import FEATURES, in_scratch_folder
from measure import Unmeasured, measure
from tables import against, figure, machine, print_table

HEADINGS = ["Feature", "Size", "First, ms", "At 10 times", "Growth", "Repeat, ms", "At 10 times", "Growth", "Peak MB"]


def _workload(feature, factor):
    work = in_scratch_folder(feature.prepare, feature.size * factor)

    def run():
        work()
        return 0

    return run


WORKLOADS = {f"{f.name} x{factor}": partial(_workload, f, factor) for f in FEATURES for factor in (1, 10)}


def row(feature):
    cells = [feature.name, f"{feature.size:,} {feature.noun}"]
    try:
        small, large = (measure("survey", f"{feature.name} x{factor}", repeat_for=0.1) for factor in (1, 10))
    except Unmeasured as reason:
        return [*cells, str(reason), *[""] * (len(HEADINGS) - 3)]
    for a, b in ((small.first, large.first), (small.warm, large.warm)):
        cells += [figure(1e3 * a), figure(1e3 * b), against(b / a, 12)]
    return [*cells, figure(large.peak_memory)]


def profile(feature, repeat):
    work = _workload(feature, 10)
    if repeat:
        work()
    with cProfile.Profile(process_time) as profiler:
        work()
    pstats.Stats(profiler).sort_stats("cumulative").print_stats("loopwright", 40)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="keep the features whose name or group holds one of these")
    parser.add_argument("--profile", choices=["first", "repeat"], help="profile that use at the larger size instead")
    options = parser.parse_args()
    chosen = [f for f in FEATURES if any(word in f"{f.group} {f.name}" for word in options.words or [""])]
    if not chosen:
        parser.error(f"the features are: {'; '.join(feature.name for feature in FEATURES)}")
    print(machine())
    for group, features in groupby(chosen, lambda feature: feature.group):
        if options.profile:
            for feature in features:
                profile(feature, options.profile == "repeat")
        else:
            print_table(group, HEADINGS, map(row, features))


if __name__ == "__main__":
    main()
