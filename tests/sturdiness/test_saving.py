"""A save that fails or is cut short leaves the old file whole."""

import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import loopwright as lw
from loopwright import blocks
from loopwright.files import replacing, write_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="It needs POSIX.")


@pytest.fixture(scope="module")
def writers():
    diagram = lw.Diagram()
    diagram.add("it", blocks.Integrator(initial=np.arange(50) / 7))
    blocks.Sine() >> diagram.handle("it")
    result = lw.simulate(diagram, stop=1)
    by_suffix = {"json": diagram.save, "snapshot": result.snapshot.save, "svg": diagram.draw}
    return by_suffix | dict.fromkeys(["csv", "npz", "mat"], result.save)


@pytest.fixture
def old(tmp_path, request):
    """A file that must be as it was, and alone in its folder, after the test."""
    path = tmp_path / f"old.{getattr(request, 'param', 'json')}"
    path.write_text("old")
    yield path
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@posix_only
@pytest.mark.parametrize("old", ["json", "snapshot", "svg", "csv", "npz", "mat"], indirect=True)
def test_no_room_for_the_new_file(old, writers):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(lw.LoopwrightError, match="Cannot write"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            writers[old.suffix[1:]](old)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_an_interrupt(old):
    with pytest.raises(KeyboardInterrupt), replacing(old) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt


def test_a_diagram_that_no_file_can_hold(old):
    diagram = lw.Diagram()
    diagram.add("it", np.sin)
    with pytest.raises(lw.DiagramError, match="a file cannot hold"):
        diagram.save(old)


@posix_only
def test_a_process_that_dies_while_it_saves(tmp_path):
    path = tmp_path / "old.json"
    path.write_text("old")
    script = """
import resource, signal, sys, loopwright
save = loopwright.Diagram("new" * 100).save
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
save(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-B", "-c", script, path], timeout=300).returncode == -signal.SIGXFSZ
    assert path.read_text() == "old"


@posix_only
def test_links_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    write_text(link, "new")
    assert (link.is_symlink(), real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (True, "new", 0o600)


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "new")
        assert (reader.read(), pipe.is_fifo()) == ("new", True)


def test_saves_at_the_same_time_leave_one_whole_file(tmp_path):
    path, texts = tmp_path / "shared", [letter * 100_000 for letter in "abcdefgh"]
    with ThreadPoolExecutor(len(texts)) as pool:
        list(pool.map(lambda text: write_text(path, text), texts))
    assert path.read_text() in texts
    assert list(tmp_path.iterdir()) == [path]
