import os
from pathlib import Path

import pytest

# The tests' tensors are small, and on a busy machine PyTorch's threads mostly wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public bridge files, which the repository does not hold."""
    if not os.environ.get("WHIST_TEST_DATA"):
        pytest.skip("set WHIST_TEST_DATA to the folder of public PBN and DDS files")
    return Path(os.environ["WHIST_TEST_DATA"])


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty folder that `~` stands for."""
    (tmp_path / "home").mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"
