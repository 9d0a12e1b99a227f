"""Write blocks.md from the blocks' docstrings: `python docs/make_blocks.py`."""

import re
from collections import defaultdict
from pathlib import Path
from textwrap import dedent

from loopwright.blocks import registry
from loopwright.blocks.block import Block
from loopwright.cli import reference

PAGE = Path(__file__).with_name("blocks.md")

INTRODUCTION = """# Blocks

`python docs/make_blocks.py` writes this page from the blocks' docstrings, and `loopwright blocks NAME` prints one
entry. Standard blocks are in `loopwright.blocks`, and the others in `loopwright.library`. The ports are those that a
block has with its default parameters. Every block takes these parameters too:"""


def page() -> str:
    families = defaultdict(dict)
    for name, kind in registry.block_types().items():
        if kind.__module__.startswith("loopwright."):
            families[family(kind)][name] = kind
    families = dict(sorted(families.items(), key=lambda item: (item[0].startswith("Library"), item[0])))
    index = [(title, ", ".join(f"[{name}](#{name.lower()})" for name in kinds)) for title, kinds in families.items()]
    parts = [INTRODUCTION, parameter_table(Block, common=True), table(("family", "blocks"), index)]
    for title, kinds in families.items():
        parts.append(f"## {title}")
        for name, kind in kinds.items():
            paragraphs = map(paragraph, filter(None, reference.explanation(kind).split("\n\n")))
            parts += [f"### {name}", *paragraphs, prose(reference.ports(kind)), parameter_table(kind)]
    return "\n\n".join(filter(None, parts)) + "\n"


def family(kind: type[Block]) -> str:
    _, layer, module, *_ = kind.__module__.split(".")
    return f"{'Library' if layer == 'library' else 'Standard'}: {module.replace('_', ' ')}"


def paragraph(text: str) -> str:
    is_prose = re.search(r"([^.]\.|:)\W?$", text) and not text.startswith(" ") and not text.endswith("...")
    return prose(text) if is_prose else f"```text\n{dedent(text)}\n```"


def prose(text: str) -> str:
    """Markdown's marks are escaped, except within code."""
    return re.sub(r"(`[^`]*`)|([*<$])", lambda found: found[1] or "\\" + found[2], text)


def parameter_table(kind: type[Block], common: bool = False) -> str:
    rows = [
        (f"`{name}`", default if default == "required" else f"`{default}`", prose(meaning))
        for name, default, meaning in reference.parameters(kind, common)
    ]
    return table(reference.HEADINGS, rows) if rows else ""


def table(headings: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [[heading.capitalize() for heading in headings], ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
