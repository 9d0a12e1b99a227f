"""Hand-written C, called through ctypes. It is compiled on import, so its cold time means nothing."""

import ctypes
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import problems

_LONGEST_RECORD = 3 * 10_001

with TemporaryDirectory() as folder:
    source, binary = Path(__file__).with_name("workloads.c"), f"{folder}/workloads.so"
    subprocess.run(["gcc", "-O3", "-march=native", "-shared", "-fPIC", source, "-o", binary, "-lm"], check=True)
    LIBRARY = ctypes.CDLL(binary)


def call(name, answer, given=()):
    function, given = LIBRARY[name], np.array(given, dtype=float)
    function.argtypes, function.restype = [ctypes.c_void_p] * 2, ctypes.c_long

    def run():
        out = np.empty(_LONGEST_RECORD)
        return answer(out[: function(given.ctypes.data, out.ctypes.data)])

    return run


def chain(lags, stirred=False):
    return call(f"chain{lags}", lambda out: out[-2:], problems.chain_start(lags, stirred))


WORKLOADS = {
    "pid": partial(call, "pid", lambda out: out[-1]),
    "multirate": partial(call, "multirate", lambda out: out[-1]),
    "wingrock": partial(call, "wingrock", lambda out: out[-3:]),
    "wingrock_rk45": partial(call, "wingrock_rk45", lambda out: out[-3:]),
    "chain100": partial(chain, 100),
    "chain100_stirred": partial(chain, 100, stirred=True),
    "chain1000": partial(chain, 1000),
    "chain1000_stirred": partial(chain, 1000, stirred=True),
    "batch": partial(call, "batch", np.mean, problems.gains()),
    "batch_two_cores": partial(call, "batch", np.mean, problems.gains()),
    "ball": partial(call, "ball", np.copy),
}
