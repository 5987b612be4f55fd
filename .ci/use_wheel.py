"""What a user does with an installed wheel. `.ci/wheel` runs this as `plain`, and later as `train`."""

import importlib.util
import json
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

README = Path(__file__).parents[1] / "README.md"
LARGEST_WHEEL = 15e6  # bytes


def whist(command: str, typed: str = "") -> str:
    print(f"$ whist {command}", flush=True)
    return subprocess.check_output(["whist", *command.split()], input=typed, text=True, errors="replace")


def check_wins(agent: str, opponent: str, deals: int) -> None:
    low, high = json.loads(whist(f"eval {agent} {opponent} --deals {deals} --json"))["edge_ci95"]
    print(f"edge from {low:+.2f} to {high:+.2f}")
    assert low > 0


def check_table() -> None:
    """The server gives the page and every file that the page names."""
    command = [sys.executable, "-m", "whist_env", "play", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            page = urllib.request.urlopen(address).read().decode()
            files = re.findall(r'(?:src|href)="/?([\w/.-]+\.(?:js|css|svg))"', page)
            assert files
            for file in files:
                assert urllib.request.urlopen(address + file).read()
        finally:
            server.kill()


def plain() -> None:
    (wheel,) = Path("dist").glob("*.whl")
    print(f"wheel: {wheel.stat().st_size / 1e6:.1f} MB")
    assert wheel.stat().st_size < LARGEST_WHEEL
    assert not importlib.util.find_spec("torch")
    assert not importlib.util.find_spec("tensorboard")

    first_example = re.search(r"```python\n(.*?)```", README.read_text(encoding="utf-8"), re.DOTALL)[1]
    subprocess.check_call([sys.executable, "-c", first_example])
    check_wins("champion", "heuristic", deals=1000)
    assert json.loads(whist("explain heuristic --deals 50 --json"))
    check_table()
    deal = whist("play --terminal --episode deal", typed="hint\n\n" * 13)  # Enter plays the hinted card
    assert deal.count("the hinted one") == 13, deal

    refusal = subprocess.run(["whist", "train"], capture_output=True, text=True)
    (line,) = refusal.stderr.splitlines()
    assert refusal.returncode == 1 and 'pip install ".[train]"' in line, line


def train() -> None:
    whist("train --deals 6000 --out run --set reports.matches=2 --set reports.final_deals=200")
    check_wins("run", "random", deals=300)


if __name__ == "__main__":
    {"plain": plain, "train": train}[sys.argv[1]]()
