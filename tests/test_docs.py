"""Every example in the manual runs, top to bottom in an empty folder, and every link leads somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support import ROOT, needs

from bpsym import limits

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.slow
@needs("bash", "torch", "jax")
@each_page
def test_the_examples_run(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = ""  # a Python block may use the names of those before it
    for block in MarkdownIt().parse(page.read_text(encoding="utf-8")):
        if block.info == "toml" and (named := re.match(r"# (\S+\.toml)\n", block.content)):
            (tmp_path / named[1]).write_text(block.content, encoding="utf-8")
        elif block.info in ("sh", "python"):
            script += block.content if block.info == "python" else ""
            command = ["bash", "-ec", block.content] if block.info == "sh" else [sys.executable, "-c", script]
            done = subprocess.run(
                command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
            )
            assert done.returncode == 0, block.content + done.stderr


@each_page
def test_the_links_lead_to_files(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    targets = [span.attrs.get("href") or span.attrs.get("src") for token in tokens for span in token.children or []]
    local = [target.partition("#")[0] for target in targets if target and "://" not in target]
    assert [target for target in local if not (page.parent / target).exists()] == []


def test_every_limit_is_stated():
    stated = re.findall(r"\| ([\d,]+) \|", (ROOT / "docs/limits.md").read_text(encoding="utf-8"))
    assert sorted(stated) == sorted(f"{value:,}" for name, value in vars(limits).items() if name.isupper())
