"""The manual's code runs and prints what the pages show, and its links lead somewhere."""

import re
import tomllib

import manual
import matplotlib.pyplot as plt
import pytest
from manual import PAGES, ROOT, blocks_of

NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[+-]?\d+)?%?")


def differences(shown, printed):
    """Return what differs between two outputs, beyond spacing and another machine's rounding."""
    words = [NUMBER.sub("#", text).split() for text in (shown, printed)]
    if words[0] != words[1]:
        return ["the words"]
    pairs = zip(NUMBER.findall(shown), NUMBER.findall(printed), strict=True)
    return [f"{old} and {new}" for old, new in pairs if not is_close(old, new)]


def is_close(shown, printed):
    """A count must be equal. A measure may be off by 2%, or by 2 in its last place."""
    if shown == printed:
        return True
    if shown.lstrip("-").isdigit():
        return False
    digits, _, exponent = shown.rstrip("%").partition("e")
    last_place = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
    expected = pytest.approx(float(shown.rstrip("%")), rel=0.02, abs=2.01 * last_place)
    return float(printed.rstrip("%")) == expected


def run_command(words):
    """Run a command of graphdist's. Those of make cannot run inside `make test`."""
    if words[0] == "make":
        # test_installed_examples.py runs the script of `make demo`.
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
    elif words[:3] == ["python", "-m", "graphdist.experiments"]:
        pass  # It needs the paper's workbooks; tests/experiments runs it on made-up ones.
    else:
        manual.run_graphdist(words)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda p: p.name)
def test_a_page_runs_in_order_and_gives_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    plt.close("all")
    for block, printed in manual.run(page, run_command):
        where = f"{page.name}:{block.line} printed:\n{printed}"
        if block.varies:
            assert len(printed.splitlines()) == len(block.shown.splitlines()), where
        elif block.shown is not None:
            assert differences(block.shown, printed) == [], where
        if block.picture:
            assert plt.get_fignums(), f"{page.name}:{block.line} draws nothing"
        plt.close("all")


@pytest.mark.parametrize(
    ("printed", "same"),
    [
        ("sgd 120 0.43 48%", True),
        ("sgd   120  0.45 47%", True),
        ("sgd 120 0.46 48%", False),
        ("sgd 121 0.43 48%", False),
        ("sgd 120 0.43 52%", False),
        ("adam 120 0.43 48%", False),
        ("sgd 120 0.43", False),
    ],
)
def test_only_rounding_and_spacing_may_differ(printed, same):
    assert (differences("sgd 120 0.43 48%", printed) == []) == same


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.is_file() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_escapes_the_tests(page):
    """An indented fence, or one in another language, would not be run."""
    fences = re.findall(r"^.*```.*", page.read_text("utf-8"), re.M)
    assert set(fences[::2]) <= {"```python", "```sh", "```text", "```json"}


def test_the_extras_that_the_pages_install_exist():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    text = "".join(page.read_text("utf-8") for page in PAGES)
    extras = ",".join(re.findall(r'pip install "\.\[(.*?)\]"', text)).split(",")
    assert set(extras) <= set(project["optional-dependencies"])


def test_the_readme_and_the_site_list_every_page():
    readme = PAGES[0].read_text("utf-8")
    contents = (ROOT / "docs/index.md").read_text("utf-8").splitlines()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    assert [page.name for page in PAGES[1:] if page.stem not in contents] == []


def test_every_picture_is_on_a_page():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    pictures = (ROOT / "docs/images").iterdir()
    assert [path.name for path in pictures if f"images/{path.name})" not in text] == []
