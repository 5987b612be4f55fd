import errno
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from tiny_runs import TINY, TINY_FLAGS, start_train, tiny_config, wait_for_deals

from whist_env.cli.commands.train import command_line
from whist_env.errors import CheckpointError, WhistError
from whist_env.networks.checkpoint import read_metadata, read_trainer
from whist_env.networks.metadata import FORMAT_VERSION
from whist_training import run_folder
from whist_training.config_files import ConfigError, stored_config
from whist_training.loop import train
from whist_training.run_folder import RunFolderError

FIXTURES = Path(__file__).parents[1] / "fixtures"
SETTINGS = [
    "deals=560",
    "reports.checkpoint_seconds=0.001",
    "seating.strangers=random",
    "seating.stranger_share=0.3",
    "seating.past_share=0.3",
    "seating.past_deals=100",
]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The files, by checksum, of a run that nothing stopped."""
    folder = tmp_path_factory.mktemp("unbroken")
    train(tiny_config(*SETTINGS), folder, quiet=True)
    return read_metadata(folder).files


def resumed_files(folder):
    assert 0 < read_metadata(folder).progress.deals < 560
    train(stored_config(folder), folder, resume=True, quiet=True)
    assert len(list(folder.glob("*.safetensors"))) == 2 and not list(folder.glob("*.partial"))
    return read_metadata(folder).files


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_ends_as_an_unbroken_one(tmp_path, unbroken, stop):
    process = start_train("--out", tmp_path, *TINY_FLAGS, *(f"--set={setting}" for setting in SETTINGS))
    wait_for_deals(process, tmp_path, 160)
    process.send_signal(stop)
    output = process.communicate()[0]
    assert "Traceback" not in output
    assert stop == signal.SIGKILL or (process.returncode == 130 and "--resume" in output)
    assert resumed_files(tmp_path) == unbroken


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_and_sigterm_both_save_at_the_end_of_the_iteration(tmp_path, stop):
    config, handler = tiny_config("reports.matches=2", "reports.match_deals=2"), signal.getsignal(stop)
    outcome = train(config, tmp_path, callbacks=[lambda figures: signal.raise_signal(stop)], quiet=True)
    assert not outcome.finished and read_metadata(tmp_path).progress.deals == 32
    assert signal.getsignal(stop) == handler


@pytest.mark.parametrize("good_writes", [30, 31, 32])  # fails at each of a checkpoint's three files
def test_a_full_disk_keeps_the_last_checkpoint(tmp_path, unbroken, monkeypatch, good_writes):
    room = iter(range(good_writes))

    def fsync(descriptor):
        if next(room, None) is None:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(CheckpointError, match=r"No space left.*--resume"):
        patch.setattr(os, "fsync", fsync)
        train(tiny_config(*SETTINGS), tmp_path, quiet=True)
    assert resumed_files(tmp_path) == unbroken


@pytest.mark.parametrize("version", [1, 2])
def test_a_run_folder_of_each_version_resumes(tmp_path, version):
    shutil.copytree(FIXTURES / f"run-v{version}", tmp_path / "run")
    outcome = train(stored_config(tmp_path / "run", ["deals=96"]), tmp_path / "run", resume=True, quiet=True)
    assert [point.deals for point in outcome.metadata.curve] == [64, 96]
    assert read_metadata(tmp_path / "run").format_version == FORMAT_VERSION


def test_a_version_1_run_keeps_all_its_arrays(tmp_path):
    shutil.copytree(FIXTURES / "run-v1", tmp_path / "run")
    tensors = train(out=tmp_path / "run", resume=True, quiet=True).learner.tensors()
    for name, array in safetensors.numpy.load_file(next((FIXTURES / "run-v1").glob("trainer-*"))).items():
        found = tensors[name].numpy()
        if found.shape != array.shape:  # the inputs that suits-1 lacked
            new = np.arange(26, 26 + found.shape[1] - array.shape[1])
            assert not found[:, new].any()
            found = np.delete(found, new, axis=1)
        assert (found == array).all()


def test_continue_starts_a_run_then_resumes_it_then_leaves_it_alone(tmp_path):
    def run(*callbacks):
        settings = [*TINY, "deals=64", "reports.matches=2", "reports.match_deals=2"]
        return train(out=tmp_path, settings=settings, resume="auto", callbacks=callbacks, quiet=True)

    assert run(lambda figures: False).metadata.progress.deals == 32
    assert run().metadata.progress.iterations == 4
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert run().finished and before == {file: file.read_bytes() for file in tmp_path.iterdir()}


def test_what_a_kill_during_the_first_save_leaves_takes_a_new_run_that_deletes_no_weights(tmp_path):
    for name in (".lock", ".whist-12ab.partial", "weights-0123abcd.safetensors"):
        (tmp_path / name).write_bytes(b"")
    assert train(tiny_config(), tmp_path, quiet=True).finished
    assert (tmp_path / "weights-0123abcd.safetensors").exists() and not list(tmp_path.glob("*.partial"))


def test_a_failed_first_save_claims_no_checkpoint(tmp_path, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(CheckpointError, match="Nothing is saved yet"):
        train(tiny_config(), tmp_path / "run", quiet=True)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "setting",
    ["seed=9", "seating.opponents=nobody", "seating.opponents=mine:Faulty,fault=illegal", "init=club"],
)
def test_a_refused_change_leaves_the_stored_run_as_it_was(tmp_path, setting):
    shutil.copytree(FIXTURES / "run-v1", tmp_path / "run")
    with pytest.raises(WhistError):
        train(out=tmp_path / "run", settings=["deals=96", setting], resume=True, quiet=True)
    assert read_trainer(tmp_path / "run")[0] == read_trainer(FIXTURES / "run-v1")[0]


def test_a_run_folder_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    train(tiny_config("deals=16"), "~/run", quiet=True)
    assert stored_config("~/run").deals == read_metadata(tmp_path / "run").progress.deals == 16


@pytest.mark.parametrize(("platform", "quoted"), [("linux", "'my runs\\a'"), ("win32", '"my runs\\a"')])
def test_hints_are_quoted_for_the_systems_shell(monkeypatch, platform, quoted):
    monkeypatch.setattr(sys, "platform", platform)
    assert command_line("whist", "my runs\\a") == f"whist {quoted}"


def test_nothing_is_overwritten(tmp_path):
    train(tiny_config(), tmp_path / "run", quiet=True)
    before = read_trainer(tmp_path / "run")[0]
    with pytest.raises(RunFolderError, match="add --resume"):
        train(tiny_config(), tmp_path / "run", quiet=True)
    with pytest.raises(RunFolderError, match="not an empty folder"):
        train(tiny_config(), tmp_path, quiet=True)
    with pytest.raises(ConfigError, match="network cannot change"):
        train(tiny_config("network.width=16"), tmp_path / "run", resume=True, quiet=True)
    with (
        run_folder.opened(tmp_path / "run", tiny_config(), True),
        pytest.raises(RunFolderError, match="another"),
    ):
        train(tiny_config(), tmp_path / "run", resume=True, quiet=True)
    with pytest.raises(CheckpointError, match="holds no checkpoint"):
        train(tiny_config(), tmp_path / "typo", resume=True, quiet=True)
    assert read_trainer(tmp_path / "run")[0] == before and not (tmp_path / "typo").exists()


def test_default_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RunFolderError, match="no run to resume"):
        run_folder.latest_folder()
    for _ in range(2):
        train(tiny_config("deals=16"), run_folder.new_folder("quick"), quiet=True)
    assert run_folder.latest_folder() == Path("runs/quick-2")


def test_the_command_line_reports_bad_input_in_a_line(tmp_path):
    process = start_train("--out", tmp_path / "run", "--set", "ppo.clipp=1")
    output = process.communicate()[0]
    assert process.returncode == 1 and output.count("\n") == 1 and "Did you mean 'ppo.clip'" in output
    assert not (tmp_path / "run").exists()
