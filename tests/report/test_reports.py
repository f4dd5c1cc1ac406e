"""Users' and servers' text stays text in every format."""

import io
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from support.workspace import ROOT

from drifter.classify.risk import Classifier
from drifter.evaluate.conclude import conclude
from drifter.experiment.store import read_result
from drifter.report import terminal
from drifter.report.document import Table
from drifter.report.experiment import experiment
from drifter.report.junit import junit
from drifter.report.markdown import markdown
from drifter.report.page import page
from drifter.report.sentences import worded

HOSTILE = r"`</code></pre><img src=x onerror=document.title='owned'>\u001b[2J[red]|\n# [a](http://e.example) @all ```"


@pytest.fixture
def result(tmp_path):
    text = (ROOT / "tests/samples/v1/result.json").read_text(encoding="utf-8")
    (tmp_path / "result.json").write_text(
        text.replace("find_books", HOSTILE).replace("Lend Dune.", HOSTILE), encoding="utf-8"
    )
    return worded(conclude(read_result(tmp_path / "result.json"), Classifier()))


def test_terminal(result):
    terminal.show(experiment(result), text := io.StringIO())
    assert "\x1b" not in text.getvalue() and "[red]" in text.getvalue()


def test_a_wide_table_wraps_its_prose_and_never_breaks_a_name():
    terminal.show([Table(["tool", "note", "n"], [["x" * 180, "far too many words", "12"]], [2])], text := io.StringIO())
    assert [line[182:] for line in text.getvalue().splitlines()] == [
        "  note           n",
        "  far too many  12",
        "  words",
    ]


def test_a_table_that_cannot_fit_becomes_lines():
    terminal.show([Table(["tool", *"abc"], [["x" * 190, *"123"]])], text := io.StringIO())
    assert text.getvalue().splitlines() == ["  tool " + "x" * 190, "    a 1  b 2  c 3"]


def test_markdown(result):
    html = MarkdownIt("commonmark").enable("table").render(markdown(experiment(result)))
    assert "<table>" in html and "onerror" in html and not any(tag in html for tag in ("<img", "<a ", "<h1"))


def test_junit(result):
    root = ElementTree.fromstring(junit(result))
    assert [case.get("name") for case in root.iter("testcase") if case.find("failure") is not None] == [
        "parameter_rename: BEHAVIOR"
    ]


def test_page_in_a_real_browser(result, tmp_path, tool):
    browser = tool(shutil.which("chromium") or shutil.which("google-chrome"))
    (file := tmp_path / "report.html").write_text(page("Report", experiment(result)), encoding="utf-8")
    flags = (
        "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update --dump-dom"
    )
    sandbox = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [browser, *flags.split(), *sandbox, f"--user-data-dir={tmp_path / 'profile'}", file.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert "<title>Report</title>" in dom and "<img" not in dom and "&lt;img src=x" in dom
    assert "<svg" in dom and '<td class="bad marked">' in dom
