"""Find the blocks of the manual's pages, and run them as a reader would.

A `text` block shows what the code block before it prints, and a picture right after a code block
shows what that draws. The tests check the former; make_outputs.py and make_pictures.py renew both.
"""

import io
import os
import re
import shlex
import warnings
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from graphdist.cli import main

ROOT = Path(__file__).resolve().parents[1]
# index.md only wraps the README for the site.
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/index.md"})]

_FENCE = re.compile(
    r"^(?P<varies><!-- varies -->\n)?```(?P<language>\w+)\n(?P<body>.*?)^```", re.M | re.S
)
_PICTURE = re.compile(r"\s*!\[[^\]]*\]\(([^)]+)\)")


@dataclass
class Block:
    """A block of Python or of shell commands, with what the page says of its results."""

    language: str
    code: str
    line: int
    picture: Path | None
    shown: str | None = None
    shown_span: tuple[int, int] | None = None
    # A search takes another path under other rounding, so only the form of its output is fixed.
    varies: bool = False


def blocks_of(page):
    """Return the code blocks of a page, in order."""
    text = page.read_text("utf-8")
    blocks = []
    for fence in _FENCE.finditer(text):
        line = text.count("\n", 0, fence.start("body")) + 1
        if fence["language"] in ("python", "sh"):
            link = _PICTURE.match(text, fence.end())
            picture = page.parent / link[1] if link else None
            blocks.append(Block(fence["language"], fence["body"], line, picture))
        elif fence["language"] == "text":
            if not blocks or blocks[-1].shown is not None:
                raise ValueError(f"{page.name}:{line}: no code block prints this text.")
            blocks[-1].shown = fence["body"]
            blocks[-1].shown_span = fence.span("body")
            blocks[-1].varies = bool(fence["varies"])
    return blocks


def commands_of(block):
    """Return the words of each line of a shell block."""
    return [shlex.split(line, comments=True) for line in block.code.splitlines()]


def run_graphdist(words):
    """Run a command in this process, which saves starting Python for each."""
    program, *arguments = words
    if program != "graphdist":
        raise ValueError(f"Only graphdist can be run here, not {shlex.join(words)}")
    if status := main(arguments):
        raise RuntimeError(f"{shlex.join(words)} ended with status {status}")


@contextmanager
def _capturing(printed):
    """Collect both streams, without warnings. pandas would fit its tables to the real terminal."""
    with (
        redirect_stdout(printed),
        redirect_stderr(printed),
        warnings.catch_warnings(action="ignore"),
        patch.dict(os.environ, COLUMNS="100", LINES="50"),
    ):
        yield


def run(page, run_command=run_graphdist):
    """Run a page's blocks in the current folder. Yield each, with what it printed."""
    namespace = {"__name__": "__main__"}
    for block in blocks_of(page):
        printed = io.StringIO()
        try:
            with _capturing(printed):
                if block.language == "python":
                    # The padding makes a traceback cite the page's own lines.
                    exec(compile("\n" * (block.line - 1) + block.code, page, "exec"), namespace)
                else:
                    for words in commands_of(block):
                        run_command(words)
        except Exception as error:
            error.add_note(f"{page.name}:{block.line} had printed:\n{printed.getvalue()}")
            raise
        yield block, printed.getvalue()


def chosen_pages(names):
    """Return the pages of these names, such as "tutorial", or all of them."""
    return [ROOT / "docs" / f"{name}.md" for name in names] or PAGES
