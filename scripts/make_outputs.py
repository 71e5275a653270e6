"""Rewrite the printed output that the manual shows: of all pages, or of those named."""

import sys
from contextlib import chdir
from tempfile import TemporaryDirectory

import manual
import matplotlib.pyplot as plt


def renew_outputs(page):
    text = page.read_text("utf-8")
    with TemporaryDirectory() as folder, chdir(folder):
        results = list(manual.run(page))
    # From the end, so that the earlier positions stay true.
    for block, printed in reversed(results):
        if block.shown_span:
            start, end = block.shown_span
            lines = [line.rstrip() + "\n" for line in printed.splitlines()]
            text = text[:start] + "".join(lines) + text[end:]
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    plt.switch_backend("agg")
    for page in manual.chosen_pages(sys.argv[1:]):
        if any(block.shown_span for block in manual.blocks_of(page)):
            renew_outputs(page)
            print(page.name)
