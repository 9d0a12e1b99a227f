"""Time every workload beside hand-written C and the installed peers, and print Markdown tables against the targets.

The exit status is 1 if Loopwright or C fails or gives a wrong answer. A missed target is only shown, in bold.
"""

import subprocess
import sys
from argparse import ArgumentParser
from math import inf

import problems
import scale
from measure import Timing, Unmeasured, best, measure
from tables import against, figure, machine, print_table

OURS, C = "Loopwright", "C"
PEERS = ("jaxonomy", "pathsim", "bdsim", "control")
INTERPRETED = PEERS[1:]
NOT_POSSIBLE = {"control": ("multirate", "batch", "ball")}
SAME_FOR_PEERS = {"chain100_stirred": "chain100", "chain1000_stirred": "chain1000", "batch_two_cores": "batch"}
CALL_ALLOWANCE = 0.15e-3


class Contest:
    """Runs each contestant on each workload once. An entry is a Timing, or a few words on why there is none."""

    def __init__(self, python, quick, rounds):
        self.python, self.quick, self.rounds = python, quick, rounds
        self.installed = _installed(python, PEERS) + _installed(sys.executable, ["numba"])
        self._entries, self.faults = {}, []

    def ours_and_hand_written(self, workload):
        """They take turns, so that a change in the machine's load falls on both."""
        if (OURS, workload) not in self._entries:
            turns = [(self._time(OURS, workload), self._hand_written(workload)) for _ in range(self.rounds)]
            self._entries[OURS, workload] = [_best(entries) for entries in zip(*turns, strict=True)]
        return self._entries[OURS, workload]

    def peer(self, name, workload):
        workload = SAME_FOR_PEERS.get(workload, workload)
        if name not in self.installed or workload in ("dhp", *NOT_POSSIBLE.get(name, ())):
            return ""
        if self.quick and workload == "chain1000":
            return "skipped"
        if (name, workload) not in self._entries:
            self._entries[name, workload] = self._time(name, workload)
        return self._entries[name, workload]

    def _hand_written(self, workload):
        if workload != "dhp":
            return self._time(C, workload)
        return self._time("numba", workload) if "numba" in self.installed else ""

    def _time(self, name, workload):
        module, is_peer = "workloads" if name == OURS else f"rivals.{name.lower()}", name in PEERS
        python = self.python if is_peer else sys.executable
        limit, repeat_for = 30 if self.quick and is_peer else 150, 0 if self.quick and name in INTERPRETED else 0.5
        try:
            timing = measure(module, workload, python, limit, repeat_for)
            entry = timing if problems.is_right(workload, timing.answer, of_peer=is_peer) else "wrong answer"
        except Unmeasured as reason:
            entry = str(reason)
        if isinstance(entry, str) and not is_peer:
            self.faults.append(f"{name} on {workload}: {entry}")
        return entry


def _installed(python, names):
    search = f"from importlib.util import find_spec; print(*filter(find_spec, {names}))"
    return subprocess.check_output([python, "-I", "-c", search], text=True).split()


def _best(entries):
    return next((entry for entry in entries if isinstance(entry, str)), None) or best(entries)


def _shown(entry, field, unit=1):
    return figure(getattr(entry, field) / unit) if isinstance(entry, Timing) else entry


def _ratio(ours, theirs, field, target, factor=1, allowance=0):
    if not (isinstance(ours, Timing) and isinstance(theirs, Timing)):
        return ""
    return against(getattr(ours, field) / (factor * getattr(theirs, field) + allowance), target)


def warm_row(contest, workload):
    ours, by_hand = contest.ours_and_hand_written(workload)
    peers = [contest.peer(name, workload) for name in PEERS]
    fastest = min((peer for peer in peers if isinstance(peer, Timing)), key=lambda peer: peer.warm, default="")
    field, factor, allowance = ("wall", 0.8, 0) if workload == "batch_two_cores" else ("warm", 1.25, CALL_ALLOWANCE)
    return [
        workload,
        *(_shown(entry, field, 1e-3) for entry in (ours, by_hand, *peers)),
        _ratio(ours, by_hand, field, inf),
        _ratio(ours, by_hand, field, 1, factor, allowance),
        _ratio(ours, fastest, field, 0.5),
    ]


def cold_row(contest, workload):
    ours, rival = contest.ours_and_hand_written(workload)[0], contest.peer("jaxonomy", workload)
    target = 2 if workload.startswith("chain1000") else 0.25
    seconds = against(ours.cold, target) if isinstance(ours, Timing) else ours
    return [workload, seconds, figure(target), _shown(rival, "cold"), _ratio(ours, rival, "cold", 0.2)]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(problems.ANSWERS)}, scale")
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="a Python that has the peers")
    parser.add_argument("--quick", action="store_true", help="one round; slow peers run once, and not on chain1000")
    options = parser.parse_args()
    names = options.names or [*problems.ANSWERS, "scale"]
    if unknown := set(names) - {*problems.ANSWERS, "scale"}:
        parser.error(f"there is no workload {unknown.pop()!r}")
    contest = Contest(options.peers, options.quick, rounds=1 if options.quick else 3)
    print(machine())
    if workloads := [name for name in names if name != "scale"]:
        headings = ["Workload", OURS, C, *PEERS, "Over C", "Over the limit from C (1)", "Over the best peer (0.5)"]
        print_table("Warm, in ms", headings, (warm_row(contest, name) for name in workloads))
    if workloads := [name for name in workloads if name != "dhp"]:  # Its first step is timed under "scale".
        headings = ["Workload", OURS, "Target", "jaxonomy", "Over jaxonomy (0.2)"]
        print_table("Cold, in s", headings, (cold_row(contest, name) for name in workloads))
    if "scale" in names:
        print_table("Start-up, growth and memory", ["Figure", "Measured", "Target"], scale.rows(contest.rounds))
    sys.exit("\n".join(dict.fromkeys(contest.faults)) or 0)


if __name__ == "__main__":
    main()
