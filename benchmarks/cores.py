"""How training uses the cores: deals a second, as ratios to one process with one thread.

python benchmarks/cores.py [CONFIG] [KEY=VALUE ...]
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from whist_env.networks.checkpoint import read_metadata

SETTINGS = ("minutes=0.3", "device=cpu", "reports.matches=0", "reports.final_deals=2")
TORCHRUN = ("-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1")


def deals_a_second(*settings: str, launcher: tuple[str, ...] = ()) -> float:
    config, *changes = sys.argv[1:] or ["quick"]
    with tempfile.TemporaryDirectory() as folder:
        train = ["-m", "whist_env", "train", "--config", config, "--out", folder]
        flags = [f"--set={setting}" for setting in (*SETTINGS, *changes, *settings)]
        subprocess.run([sys.executable, *launcher, *train, *flags], check=True, capture_output=True)
        progress = read_metadata(folder).progress
    return progress.deals / progress.seconds


def two_separate_runs() -> float:
    """All that two cores of this machine can give."""
    with ThreadPoolExecutor() as threads:
        return sum(threads.map(deals_a_second, ["threads=1"] * 2))


def under_torchrun() -> float:
    return deals_a_second("threads=1", launcher=TORCHRUN)


def one_thread() -> float:
    return deals_a_second("threads=1")


def beside_a_busy_process() -> float:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            return deals_a_second()
        finally:
            busy.kill()


if __name__ == "__main__":
    one = one_thread()
    print(f"{'one thread':32}{one:6.0f} deals/s")
    for name, measure in {
        "whist train": deals_a_second,
        "beside a busy process": beside_a_busy_process,
        "two separate runs": two_separate_runs,
        "torchrun, two processes": under_torchrun,
        "one thread again": one_thread,
    }.items():
        print(f"{name:32}{measure() / one:6.2f}x", flush=True)
