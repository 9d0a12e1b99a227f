"""A run as one web page that needs nothing else: the diagram, plots, parameters and the solver's statistics."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from io import BytesIO
from string import Template

from loopwright.diagrams import Diagram, Subsystem
from loopwright.diagrams.drawing import svg_levels
from loopwright.diagrams.drawing.lettering import printable
from loopwright.diagrams.drawing.outline import subsystems
from loopwright.files import FilePath, write_text
from loopwright.solver.names import Names, listed
from loopwright.solver.reporting import canvas, plots
from loopwright.solver.reporting.choosing import choose
from loopwright.solver.reporting.summaries import SIGNAL_HEADINGS, Rows, brief, signal_rows
from loopwright.solver.results import Result

_MOST_EVENTS = 200


def write(result: Result, path: FilePath, *names: Names, note: str = "") -> None:
    """`names` choose the plots, as in `plot`. `note` is a line of text for the top of the page."""
    diagram, script = result.diagram, _asset("report.js")
    insides = {"": diagram, **dict(subsystems(diagram))}
    span = f"From t = {result.t[0]:g} to {result.t[-1]:g}, in {len(result.t):,} points." if len(result.t) else ""
    ending = f" Stopped by '{result.stopped_by}'." if result.stopped_by else ""
    page = Template(_asset("report.html")).substitute(
        title=_text(diagram.name or "Loopwright run"),
        summary=_text(span + ending),
        note=f'<p class="note">{_text(note)}</p>' if note else "",
        levels="\n".join(_level(result, level, insides[level], svg) for level, svg in svg_levels(diagram).items()),
        plots=_plots(result, [listed(group) for group in names] or choose(result)),
        statistics=_table(("statistic", "value"), [(name, brief(value)) for name, value in result.statistics.items()]),
        events=_events(result),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    write_text(path, page)


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _text(text: object) -> str:
    return escape(printable(str(text)))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    body = "".join(line(row, "td") for row in rows)
    return f"<table>\n{line(headings, 'th')}{body}</table>" if body else "<p>None.</p>"


def _level(result: Result, path: str, inside: Diagram, svg: str) -> str:
    """The drawing of the top level or of one subsystem, with the parameters and the signals of its blocks."""
    signals = [name for name in result.signals if name.rpartition("/")[0] == path]
    parameters = _table(("block", "type", "parameter", "value"), _parameter_rows(inside))
    hint = '<p class="hint">Click a shaded block to open it.</p>\n' if any(subsystems(inside)) else ""
    return (
        f'<section class="level" data-level="{_text(path)}" {"hidden" if path else ""}>\n'
        f'<div class="drawing">{svg}</div>\n{hint}'
        f"<details><summary>Parameters</summary>{parameters}</details>\n"
        f"<details><summary>Signals</summary>{_table(SIGNAL_HEADINGS, signal_rows(result, signals))}</details>\n"
        "</section>"
    )


def _parameter_rows(diagram: Diagram) -> Rows:
    rows: Rows = [("", "", name, brief(value)) for name, value in diagram.parameters.items()]
    for name in diagram:
        block = diagram[name]
        # A subsystem's contents have a level of their own.
        hidden = ("blocks", "wires", "parameters") if isinstance(block, Subsystem) else ("diagram",)
        values = {key: vars(block)[field] for key, field in block.parameter_names().items() if key not in hidden}
        shown = [(key, brief(v)) for key, v in values.items() if key in block.given() or _says_something(key, v)]
        rows += [(*(("", "") if at else (name, type(block).__name__)), *row) for at, row in enumerate(shown)]
    return rows


def _says_something(parameter: str, default: object) -> bool:
    return parameter != "offset" and brief(default) not in ("None", "[]", "{}")


def _plots(result: Result, groups: list[list[str]]) -> str:
    if not groups or not len(result.t):
        return "<p>Nothing was recorded.</p>"
    picture, axes = BytesIO(), canvas.panels(len(groups), None, managed=False, width=10)
    plots.plot(result, *groups, title="", axes=axes).savefig(picture, format="png", dpi=canvas.DPI)
    shown = _text(", ".join(name for group in groups for name in group))
    return f'<img alt="{shown} against time" src="data:image/png;base64,{b64encode(picture.getvalue()).decode()}">'


def _events(result: Result) -> str:
    if not (events := list(result.events)):
        return ""
    rows = [(brief(event.time), event.block, event.kind) for event in events[:_MOST_EVENTS]]
    count = f"the first {_MOST_EVENTS} of {len(events):,}" if len(events) > _MOST_EVENTS else len(events)
    return f"<details><summary>Events ({count})</summary>{_table(('time', 'block', 'kind'), rows)}</details>"
