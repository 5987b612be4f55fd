"""Runs the examples of one Markdown page, in order and at a small size, in the working directory.

A block whose first line is a comment with a file's name is saved as that file. A block that follows the line
`<!-- not run -->` is skipped. Of a shell block, only the `whist` commands are run.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import urllib.request
import warnings
from pathlib import Path

from whist_env.cli.app import main
from whist_env.errors import IllegalCardWarning

BLOCK = re.compile(r"(<!-- not run -->\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SMALL_RUN = "--deals 128 --set processes=1 --set reports.matches=0 --set reports.final_deals=2"
SIZES = {"--deals": "2", "--margin": "2"}
MATCHES = ("eval", "explain", "compare", "crossplay", "benchmark")


def commands_in(block):
    """Bash expands loops and patterns. With no PATH, it can start no other program."""
    listing = 'whist() { printf "%s\\0" "$@"; echo; }; command_not_found_handle() { :; }\n'
    bash = [shutil.which("bash"), "-c", listing + block]
    lines = subprocess.check_output(bash, env={"PATH": os.devnull}, text=True).splitlines()
    return [line.split("\0")[:-1] for line in lines if line.endswith("\0")]


def shrunk(words):
    words = [SIZES.get(before, word) for before, word in zip(["", *words], words, strict=False)]
    if words[0] == "train":
        return [{"--minutes": "--deals"}.get(word, word) for word in words] + SMALL_RUN.split()
    return words + ["--deals", "2"] * (words[0] in MATCHES and not {*SIZES, "--deals-file"} & {*words})


def visit_table(words):
    command = [sys.executable, "-m", "whist_env", *words, "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            assert b"Whist" in urllib.request.urlopen(address).read()
        finally:
            server.kill()


def run_command(words):
    print("$ whist", *words, flush=True)
    if words[0] == "play" and "--terminal" not in words:
        return visit_table(words)
    sys.argv, sys.stdin = ["whist", *words], io.StringIO("quit\n")
    try:
        main()
    except SystemExit as end:
        assert not end.code, f"exit status {end.code}"


def run_page(page):
    names = {"__name__": "__main__"}
    for skipped, language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if skipped:
            continue
        if file := re.match(r"# (\w+\.(?:py|toml))\n", block):
            Path(file[1]).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(compile(re.sub(r"\.learn\([\d_]+\)", ".learn(64)", block), page.name, "exec"), names)
        elif language == "sh":
            for words in commands_in(block):
                run_command(shrunk(words))


if __name__ == "__main__":
    sys.path.insert(0, str(Path.cwd()))
    warnings.simplefilter("error", IllegalCardWarning)
    run_page(Path(sys.argv[1]))
