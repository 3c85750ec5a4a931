import importlib
import sys
from pathlib import Path

import h5py
import pytest

pytest.register_assert_rewrite("harness")
sys.path.insert(0, str(importlib.import_module("harness").PACKAGE))


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def endless_data():
    """Options for data that takes no room, but whose first pass outlasts any test."""
    with h5py.File("endless.h5", "w") as file:
        file.create_dataset("X", (30_000_000, 64), "f2")
        file.create_dataset("y", (30_000_000,), "f4", chunks=(1000,))
    return {"data": "endless.h5", "block_size": 1}


@pytest.fixture
def lmod():
    """The file that defines `module` in bash."""
    path = Path("/usr/share/lmod/lmod/init/bash")
    if not path.exists():
        pytest.skip("needs Debian's lmod")
    return path
