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

from whist_env import train
from whist_env.cli.commands.train import command_line
from whist_env.errors import CheckpointError, WhistError
from whist_env.networks.checkpoint import read_metadata, read_trainer
from whist_env.networks.metadata import FORMAT_VERSION
from whist_training import run_folder
from whist_training.config import Config, ConfigError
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
FLAGS = [*TINY_FLAGS, *(f"--set={setting}" for setting in SETTINGS)]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The files, by checksum, of a run that nothing stopped."""
    folder = tmp_path_factory.mktemp("unbroken")
    train(tiny_config(*SETTINGS), folder, quiet=True)
    return read_metadata(folder).files


def resumed_files(folder):
    assert 0 < read_metadata(folder).progress.deals < 560
    train(out=folder, resume=True, quiet=True)
    assert len(list(folder.glob("*.safetensors"))) == 2 and not list(folder.glob("*.partial"))
    return read_metadata(folder).files


@pytest.mark.skipif(sys.platform == "win32", reason="another process cannot send it SIGTERM")
def test_a_terminated_run_ends_as_an_unbroken_one(tmp_path, unbroken):
    process = start_train("--out", tmp_path, *FLAGS)
    wait_for_deals(process, tmp_path, 160)
    process.terminate()
    output = process.communicate()[0]
    assert process.returncode == 130 and "--resume" in output and "Traceback" not in output
    assert resumed_files(tmp_path) == unbroken


# It dies without any cleaning up, just before or just after the tenth time that the JSON is replaced.
DYING = """
import itertools, os, runpy, sys
replace, saves = os.replace, itertools.count(1)

def dying(source, target):
    is_last = str(target).endswith("checkpoint.json") and next(saves) == 10
    if not is_last or os.environ["MOMENT"] == "after":
        replace(source, target)
    if is_last:
        os._exit(9)

os.replace, sys.argv[1:3] = dying, []
runpy.run_module("whist_env", run_name="__main__")
"""


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_in_the_middle_of_a_save_leaves_no_files_behind(tmp_path, unbroken, moment):
    process = start_train("--out", tmp_path, *FLAGS, launcher=["-c", DYING], MOMENT=moment)
    output = process.communicate()[0]
    assert process.returncode == 9 and len(list(tmp_path.glob("*.safetensors"))) == 4, output
    (own := tmp_path / "weights-0123abcd.safetensors").write_bytes(b"the user's own")
    train(out=tmp_path, resume=True, quiet=True)
    files = read_metadata(tmp_path).files
    assert {file.name for file in tmp_path.glob("*.safetensors")} == {
        own.name,
        *(f.name for f in files.values()),
    }
    assert files == unbroken and not list(tmp_path.glob("*.partial"))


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
    outcome = train(out=tmp_path / "run", settings=["deals=96"], resume=True, quiet=True)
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


@pytest.mark.parametrize("given", ["file", "object"])
def test_a_resumed_run_changes_only_what_is_named_and_says_so(tmp_path, capsys, given):
    own = ["rules.recall=last_trick", "seating.partners=random", "ppo.clip=0.3", "deals=16"]
    before = train(tiny_config(*own), tmp_path / "run", quiet=True).metadata.config
    (tmp_path / "c.toml").write_text("deals = 32\nppo.entropy = 0.5")
    config = tmp_path / "c.toml" if given == "file" else Config(deals=32, ppo={"entropy": 0.5})
    after = train(config, tmp_path / "run", resume=True, settings=["ppo.clip=0.1"]).metadata.config
    assert after == before | {"deals": 32, "ppo": before["ppo"] | {"entropy": 0.5, "clip": 0.1}}
    assert [line for line in capsys.readouterr().err.splitlines() if " changes " in line] == [
        "deals changes from 16 to 32",
        "ppo.clip changes from 0.3 to 0.1",
        "ppo.entropy changes from 0.015 to 0.5",
    ]


@pytest.mark.parametrize(("before", "after"), [("muon", "soap"), ("soap", "muon")])
def test_a_resumed_run_can_change_its_optimiser_and_keeps_the_momentum(tmp_path, before, after):
    old = train(tiny_config(f"optimiser.method={before}"), tmp_path, quiet=True).learner.tensors()
    change = [f"optimiser.method={after}"]
    new = train(out=tmp_path, resume=True, settings=change, quiet=True).learner.tensors()
    shared = old.keys() & new.keys()
    assert "optimiser.policy.trunk.suit_in.weight.momentum" in shared
    assert all(new[name].equal(old[name]) for name in shared)
    assert ("optimiser.policy.trunk.suit_in.weight.row_basis" in new) == (after == "soap")
    assert train(out=tmp_path, resume=True, settings=[*change, "deals=96"], quiet=True).finished


def test_the_command_that_started_a_tuning_run_continues_it_unchanged(tmp_path, capsys):
    settings = ["threads=1", "deals=8", "reports.final_deals=2"]
    for _ in range(2):
        assert train("quick", tmp_path, init="novice", settings=settings, resume="auto").finished
    assert " changes " not in capsys.readouterr().err


def test_a_folder_that_cannot_be_locked_takes_a_run(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with pytest.warns(UserWarning, match="cannot be locked"):
        assert train(tiny_config("deals=16"), tmp_path, quiet=True).finished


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


def test_a_run_folder_may_start_with_a_tilde(home):
    train(tiny_config("deals=16"), "~/run", quiet=True)
    assert read_metadata(home / "run").progress.deals == 16


@pytest.mark.parametrize(("platform", "quote"), [("linux", "'"), ("win32", '"')])
@pytest.mark.parametrize("folder", ["my runs\\a", "R&D", "a^b"])
def test_hints_are_quoted_for_the_systems_shell(monkeypatch, platform, quote, folder):
    monkeypatch.setattr(sys, "platform", platform)
    assert command_line("whist", "--out", folder) == f"whist --out {quote}{folder}{quote}"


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


@pytest.mark.parametrize("missing", ["torch", "tensorboard"])
def test_training_without_its_extra_says_what_to_install(tmp_path, missing):
    code = f"import runpy, sys; sys.modules[{missing!r}] = None; del sys.argv[1:3]; "
    code += "runpy.run_module('whist_env', run_name='__main__')"
    output = start_train("--out", tmp_path, launcher=["-c", code]).communicate()[0]
    assert output.count("\n") == 1 and f"{missing} is not installed" in output and ".[train]" in output
