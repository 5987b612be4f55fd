import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from whist_env import read_pbn
from whist_env.evaluation import MatchError, play_match, run_comparison

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals between processes")

BOTS = "evaluation.match_bots"
WITH_BOTS = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, Path(__file__).parents[1:3]))}


@pytest.mark.parametrize("bot", ["Noisy", "Unseedable"])
def test_the_result_does_not_depend_on_the_workers(bot, capfd):
    def played(workers):
        side = (f"{BOTS}:{bot}", "heuristic")
        result = play_match(side, "random", 30, 7, workers=workers, keep_boards=True, episode="game")
        return result.to_dict(), result.boards()

    alone = played(1)
    capfd.readouterr()
    with pytest.warns(match="one worker") if bot == "Unseedable" else contextlib.nullcontext():
        assert played(2) == alone
    printed = capfd.readouterr()
    assert printed.out == "" and "still thinking" in printed.err


def test_every_instance_that_a_worker_loads_is_closed(tmp_path):
    run_comparison(
        [f"{BOTS}:Logged,folder={tmp_path}", "random"],
        against=f"{BOTS}:Logged,folder={tmp_path}",
        deals=8,
        workers=2,
    )
    loaded = list(tmp_path.iterdir())
    assert len({file.stem for file in loaded}) == 3
    assert {file.read_text("utf-8") for file in loaded} == {"closed"}


def test_an_agents_fault_comes_back_from_a_worker():
    with pytest.raises(MatchError, match=rf"(?s){BOTS}:Revokes played an illegal card.*reset options"):
        play_match(f"{BOTS}:Revokes", "random", 4, workers=2)


@pytest.mark.parametrize(
    ("bot", "fate"),
    [("Exits", "exited with status 3"), pytest.param("Killed", "died of signal 9", marks=posix)],
)
def test_a_worker_that_dies_is_reported(bot, fate):
    with pytest.raises(MatchError, match=f"a worker process {fate}.* during {BOTS}:{bot} against random"):
        play_match(f"{BOTS}:{bot}", "random", 4, workers=2)


def test_a_plain_script_needs_no_main_guard_and_no_torch(tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys\n"
        "from whist_env.agents.base import RandomAgent as mine\n"
        "from whist_env.evaluation import play_match\n"
        "print(play_match('heuristic', 'random', 10, workers=2).deals)\n"
        "print(play_match('__main__:mine', 'random', 10, workers=2).deals, 'torch' in sys.modules)\n"
    )
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True) == "10\n10 False\n"


def test_named_agents_get_one_torch_thread_and_the_caller_keeps_its_own():
    import torch

    from whist_env.evaluation.runner import Runner

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with Runner(1) as runner:
            seen = runner.map("threads", [torch.get_num_threads])
        assert (seen[0], torch.get_num_threads()) == (1, 2)
    finally:
        torch.set_num_threads(before)


@posix
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reports_and_saves_what_has_finished_and_ends_the_workers(ending, tmp_path):
    arguments = f"eval {BOTS}:Stalls random --workers 2 --json --save part.pbn".split()
    with subprocess.Popen(
        [sys.executable, "-m", "whist_env", *arguments],
        cwd=tmp_path,
        env=WITH_BOTS,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        try:
            deadline = time.monotonic() + 300
            while len(list(tmp_path.glob("*.pid"))) < 2:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            os.killpg(process.pid, ending)
            out, err = process.communicate(timeout=300)
            for worker in tmp_path.glob("*.pid"):
                with pytest.raises(ProcessLookupError):
                    os.kill(int(worker.stem), 0)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 130
    assert err == "Wrote part.pbn\nStopped early: only what had finished is shown.\n"
    assert len(read_pbn(tmp_path / "part.pbn")) == 16
    assert len(list(tmp_path.glob("*.closed"))) == 3  # in the command's own process, and in both workers
    assert (json.loads(out)["deals"], json.loads(out)["deals_requested"]) == (8, 1000)
