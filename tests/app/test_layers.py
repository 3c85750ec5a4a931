"""The rules of docs/architecture.md on what each folder of the source may use."""

import re

from harness import ROOT

# From the lowest up. A folder may include its own headers, and those of the folders before it.
LAYERS = [
    *("include", "src/core", "kernels", "src/comm", "src/model", "src/data", "src/metric"),
    *("src/tree", "src/plan", "src/train", "src/io", "src/device", "src/params", "src/score"),
    *("src/run", "src/tune", "src/api", "src/report", "src/cli", "src/python"),
]
FRONT_ENDS = ("src/api/", "src/cli/")

# What only some folders may do, as a pattern in the code and those folders.
RESERVED = {
    "call MPI": (
        r"\bMPI_[A-Z]",
        ("src/comm/mpi/", "src/io/hdf5/", "src/api/mpi/", "src/cli/", "include/pando/mpi.hpp"),
    ),
    "call HDF5": (r"\bH5[A-Z]", ("src/io/hdf5/", "src/io/convert/", "src/cli/")),
    "call CUDA": (r"\bcuda[A-Z]\w+\(", ("kernels/cuda/", "include/pando/plugin.hpp")),
    "own the process": (
        r"\b(setenv|unsetenv|putenv|sigaction|std::signal|_Exit|exit|MPI_Abort|chdir|setlocale)\(",
        ("src/cli/",),
    ),
    "print": (
        r"\b(stdout|stderr|std::cout|std::cerr)\b",
        (*FRONT_ENDS, "include/pando/backend/precondition.hpp"),
    ),
    "look an option up by name": (
        r"\.(given|integer|number|flag|texts?)\(\"",
        ("src/params/", *FRONT_ENDS),
    ),
}


def read_sources():
    return {
        str(path.relative_to(ROOT)): path.read_text()
        for folder in ("include", "kernels", "src")
        for path in sorted((ROOT / folder).rglob("*"))
        if path.suffix in (".cpp", ".hpp", ".cu", ".cuh")
    }


def layer_of(path):
    """A new folder must be given a place in LAYERS."""
    (place,) = (place for place, name in enumerate(LAYERS) if path.startswith(name + "/"))
    return place


def upward_includes(sources):
    return [
        f"{path} includes {header}"
        for path, text in sources.items()
        for name in re.findall(r'^#include ["<](.+)[">]', text, re.M)
        for header in (f"{root}/{name}" for root in ("include", "kernels", "src"))
        if header in sources and layer_of(header) > layer_of(path)
    ]


def trespasses(sources):
    return [
        f"{path} may not {action}"
        for action, (pattern, folders) in RESERVED.items()
        for path, text in sources.items()
        if not path.startswith(folders) and re.search(pattern, re.sub(r"//.*", "", text))
    ]


def flags_below_the_command_line(sources):
    names = set(re.findall(r"^\| `--([\w-]+)`", (ROOT / "docs/parameters.md").read_text(), re.M))
    return [
        f"{path} spells --{name}"
        for path, text in sources.items()
        for name in re.findall(r"(?<![\w-])--([a-z][a-z-]*)(?=[ \",.;:'\n])", text)
        if name in names and not path.startswith("src/cli/")
    ]


def faults(sources):
    return upward_includes(sources) + trespasses(sources) + flags_below_the_command_line(sources)


def test_the_source_keeps_to_its_layers():
    assert faults(read_sources()) == []


def test_each_kind_of_fault_would_be_found():
    planted = '#include "cli/job.hpp"\nvoid f() { exit(1); refuse("lower --eta"); }\n'
    assert faults({**read_sources(), "src/tree/new.cpp": planted}) == [
        "src/tree/new.cpp includes src/cli/job.hpp",
        "src/tree/new.cpp may not own the process",
        "src/tree/new.cpp spells --eta",
    ]
