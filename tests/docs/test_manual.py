"""Every snippet of the manual, page by page and top to bottom, in a folder of the page's own."""

import glob
import json
import os
import re
import shlex
import subprocess
import sys
import textwrap
import tomllib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.docs.commands import CHECKS, ROOT
from tests.docs.inputs import FILES

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
SCHEDULER = re.compile(r"tcp://[\w.:-]+")
PARSERS = {"json": json.loads, "toml": tomllib.loads, "text": str}

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def snippets(page):
    found = FENCE.findall(page.read_text(encoding="utf-8"))
    return [(language, textwrap.dedent(code)) for language, code in found]


@cache
def has_gpu():
    return find_spec("torch") is not None and __import__("torch").cuda.is_available()


def run_shell(line, cli):
    words = shlex.split(line, comments=True)
    for pattern, check in CHECKS.items():
        if re.match(pattern, line):
            return check(words)
    if "cuda" in line and not has_gpu():
        return cli(*words[1:], "--help")  # an unknown option is still refused
    if words[0] == "kinfold" and not {"|", ">", "&&"} & set(words):
        unquoted = set(line.split())
        expanded = [(word in unquoted and sorted(glob.glob(word))) or [word] for word in words[1:]]  # noqa: PTH207
        return cli(*(word for each in expanded for word in each))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", line], check=True, env=os.environ | {"PATH": path}
    )


def run_python(code, page, namespace):
    compiled = compile(code, page.name, "exec")
    if "cuda" not in code or has_gpu():
        exec(compiled, namespace)


@pytest.mark.filterwarnings("ignore::kinfold.AssignWarning")
@every_page
def test_every_snippet_runs(page, cli, request):
    namespace = {"__name__": "manual"}
    for language, code in snippets(page):
        if language not in ("python", "sh"):
            assert language in PARSERS, f"a fence names no known language:\n{code}"
            PARSERS[language](code)
            continue
        for name, write in FILES.items():
            if re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", code) and not Path(name).exists():
                write(Path(name))
        # Whatever scheduler a page names, the snippet meets the suite's own.
        code = SCHEDULER.sub(lambda _: request.getfixturevalue("dask_client").scheduler.address, code)
        if language == "python":
            run_python(code, page, namespace)
            continue
        for line in map(str.strip, code.replace("\\\n", " ").splitlines()):
            if line and not line.startswith("#"):
                run_shell(line, cli)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(
        re.findall(r"^\| \[.*?\]\(docs/(.*?\.md)\)", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE)
    )
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}
