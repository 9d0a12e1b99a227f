import json
import os
import re
import shutil
import subprocess
from base64 import b64encode
from hashlib import sha256
from html import unescape

import pytest
from workbench.test_linearize import alone, loop

import loopwright as lw
from loopwright import blocks

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = ["--headless", "--no-first-run", "--virtual-time-budget=2000"]
FLAGS += [f"--disable-{part}" for part in ("gpu", "quic", "background-networking", "component-update", "sync")]
if hasattr(os, "geteuid") and os.geteuid() == 0:
    FLAGS.append("--no-sandbox")  # Chromium refuses to start as root without it.
TITLE = '<b>&"x"</script> $title'

VISIT = """
const seen = [], shown = () => [...document.querySelectorAll(".level")].filter((level) => level.offsetHeight);
const look = () => seen.push([shown().map((level) => level.dataset.level), document.querySelector("nav").innerText]);
const click = (path) => shown()[0].querySelector(`[data-path="${path}"]`).dispatchEvent(new MouseEvent("click"));
addEventListener("load", () => {
  for (const path of ["pid", "pid/plant"]) look(), click(path);
  look();
  addEventListener("hashchange", () => {
    if (location.hash !== "#/" || seen.length > 3) return;
    look();
    const page = [document.querySelector("h1").innerText, document.images[0].naturalWidth > 0];
    document.body.dataset.seen = JSON.stringify([seen, page, performance.getEntriesByType("resource").length]);
  });
  document.querySelector("nav a").click();
});
"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    diagram = loop(alone(alone(blocks.PID(kp=1.2345, ki=0.2))))
    diagram.name, path = TITLE, tmp_path_factory.mktemp("report") / "r.html"
    lw.simulate(diagram, stop=5).report(path)
    return path


def test_the_page_holds_everything(page):
    text = page.read_text(encoding="utf-8")
    assert text.count("<svg") == 3
    assert "<td>kp</td><td>1.2345</td>" in text
    assert "<td>steps</td>" in text
    assert "<b>" not in text
    assert [address[:5] for address in re.findall(r' (?:src|href)="([^"]*)', text)] == ["data:"]


def test_a_tuner_has_a_level_for_the_diagram_that_it_wraps(tmp_path):
    lw.simulate(lw.example("tanker_ga"), stop=1).report(tmp_path / "r.html")
    assert re.findall(r'data-level="(\w*)"', (tmp_path / "r.html").read_text(encoding="utf-8")) == ["", "tuner"]


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_subsystems_open_on_a_click(page):
    # The page runs only scripts whose hashes it lists, so a copy lists the visitor's too.
    allowed = f"script-src 'sha256-{b64encode(sha256(VISIT.encode()).digest()).decode()}' "
    text = page.read_text(encoding="utf-8").replace("script-src ", allowed)
    (copy := page.with_name("visited.html")).write_text(text.replace("</body>", f"<script>{VISIT}</script>"), "utf-8")
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={page.parent / 'profile'}", "--dump-dom", copy.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen, contents, requests = json.loads(unescape(re.search(r'data-seen="([^"]*)', dom)[1]))
    assert seen == [
        [[""], "Top level"],
        [["pid"], "Top levelpid"],
        [["pid/plant"], "Top levelpidplant"],
        [[""], "Top level"],
    ]
    assert (contents, requests) == ([TITLE, True], 0)
