"""Runs the manual. Each page gets a process and a folder that holds the synthetic pools.

`python` and `sh` blocks run in order, and Python names carry over. A block with title="name" is saved first.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from shadowcat import data

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted((ROOT / "docs").rglob("*.md"))
FENCE = re.compile(r"^( *)```(\w*)([^\n]*)\n(.*?)^\1```$", flags=re.M | re.S)


def steps(page):
    """The page's blocks, as lines of Python."""
    text = page.read_text(encoding="utf-8")
    for block in FENCE.finditer(text):
        language, code = block[2], textwrap.dedent(block[4])
        if title := re.search(r'title="([^"]+)"', block[3]):
            path = f"__import__('pathlib').Path({title[1]!r})"
            yield f"{path}.parent.mkdir(parents=True, exist_ok=True); {path}.write_text({code!r}, 'utf-8')"
        elif language == "python":
            in_place = "\n" * text.count("\n", 0, block.start(4)) + code
            yield f"exec(compile({in_place!r}, {str(page)!r}, 'exec'))"
        elif language == "sh":
            yield f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)"


def run_page(page, folder):
    for name in data.POOLS:
        shutil.copytree(data.folder(name), folder / name)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        [sys.executable, "-"],
        input="\n".join(steps(page)),
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
        timeout=900,
    )


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=lambda page: page.stem)
def test_page_runs(page, tmp_path):
    done = run_page(page, tmp_path)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]


@pytest.mark.parametrize("block", ["```python\nassert 1 == 2\n```", "  ```sh\n  false\n  true\n  ```"])
def test_a_failing_block_fails_its_page(block, tmp_path):
    (tmp_path / "page.md").write_text(block)
    assert run_page(tmp_path / "page.md", tmp_path).returncode == 1


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *PAGES], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    dead = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            dead.append(link)
    assert not dead


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / link for link in re.findall(r"\]\(([^)#]+)", prose(index))}
    assert not set(PAGES) - listed - {index}
