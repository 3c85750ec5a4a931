"""The manual's examples run, its links lead somewhere, and its reference is the program's."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from harness import BIN, ROOT, environment, run

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"], "r": ["Rscript", "-e"]}
PAGES_WITH_THEIR_OWN_TESTS = {"library.md", "python.md", "tutorial.md"}
LANGUAGES_NOT_RUN = {"cpp", "cmake"}


def examples(page):
    """The language and the code of each block that this file runs."""
    if page.name in PAGES_WITH_THEIR_OWN_TESTS:
        return []
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [(language, code) for language, code in blocks if language not in LANGUAGES_NOT_RUN]


def r_has(packages):
    script = "; ".join(f"library({package})" for package in packages)
    return (
        shutil.which("Rscript")
        and subprocess.run(["Rscript", "-e", script], capture_output=True).returncode == 0
    )


@pytest.mark.parametrize(
    ("page", "with_r"),
    [
        pytest.param(page, with_r, id=f"{page.name}{' with R' if with_r else ''}")
        for page in PAGES
        for with_r in sorted({language == "r" for language, _ in examples(page)})
    ],
)
def test_examples_run_in_order(page, with_r):
    packages = re.findall(r"^library\((\w+)\)", page.read_text(), re.M)
    if with_r and not r_has(packages):
        pytest.skip(f"needs R with {' and '.join(packages)}")
    env = environment(PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}")
    for language, code in examples(page):
        if with_r or language != "r":
            script = re.sub(r"\n+", "\n", code) if language == "r" else code
            done = subprocess.run(
                [*RUNNERS[language], script], env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{code}\n{done.stderr}"


def test_the_python_examples_run_as_one_script():
    command = [sys.executable, ROOT / "tests/python_examples.py", ROOT / "docs/python.md"]
    subprocess.run(command, env=environment(), check=True)


def test_links_lead_to_pages_and_headings():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            text = (page.parent / path if path else page).read_text(errors="replace")
            headings = [
                name.lower().replace(" ", "-") for name in re.findall(r"^#+ (.*)", text, re.M)
            ]
            assert not anchor or anchor in headings, f"{page.name}: {path}#{anchor}"


def test_quoted_source_paths_exist():
    folders = r"(?:src|include|kernels|tests|jobs|modules|plugins|\.ci)"
    quoted = [
        (page.name, path)
        for page in PAGES
        for path in re.findall(rf"`({folders}/[\w./-]*)[` ]", page.read_text())
    ]
    assert quoted
    assert [(name, path) for name, path in quoted if not (ROOT / path).exists()] == []


def test_the_reference_is_the_table_of_options():
    assert (ROOT / "docs/parameters.md").read_text().endswith(run("help", "options").stdout)


@pytest.mark.parametrize(
    "command",
    [
        "train",
        "tune",
        "report",
        "predict",
        "evaluate",
        "plan",
        "doctor",
        "convert",
        "inspect",
        "generate",
    ],
)
def test_help_lists_each_option_of_a_command(command):
    rows = re.findall(r"^\| `(--\S+)` \| (.*?) \|", run("help", "options").stdout, re.M)
    listed = re.findall(r"^  (--\S+)", run(command, "--help", ranks=2).stdout, re.M)
    assert listed
    assert listed == [option for option, commands in rows if command in commands]
