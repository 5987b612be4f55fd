"""Paths, encodings and whole files."""

import errno
import os
from pathlib import Path

import pytest

from whist_env._support import files
from whist_env._support.files import decode_text, user_path, write_whole
from whist_env.errors import InvalidInputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["x", "Zoë", "Šimon O\u2019Brien", "José \u2013 €5", "Jürgen Weiß"])
def test_text_comes_back_as_typed(name, encoding):
    for text in (f"# {name}\r\ndeals = 5\r\n", f'% charset=ISO-8859-1\n[North "{name}"]\n'):
        assert decode_text(text.encode(encoding)) == text


def test_a_picture_is_no_text():
    with pytest.raises(InvalidInputError, match="not text"):
        decode_text((Path(__file__).parents[2] / "docs" / "images" / "table.webp").read_bytes())
    assert decode_text(b"") == ""


def test_a_tilde_is_the_home_folder(home):
    assert user_path("~/run") == user_path(Path("~/run")) == home / "run"
    assert user_path("a/~") == Path("a/~")
    with pytest.raises(InvalidInputError, match="expected a path"):
        user_path(None)


posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and modes")


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_overwriting_follows_a_link_and_keeps_the_permissions(tmp_path, mode):
    (tmp_path / "kept").mkdir()
    real, link = tmp_path / "kept" / "real.pbn", tmp_path / "link.pbn"
    link.symlink_to("kept/real.pbn")
    write_whole(link, b"old")
    real.chmod(mode)
    write_whole(link, b"new")
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (True, b"new", mode)
    assert set(tmp_path.rglob("*")) == {real.parent, real, link}


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_whole(pipe, b"new")
        assert (reader.read(), pipe.is_fifo()) == (b"new", True)


@pytest.mark.parametrize("refusals", [3, 1000])
def test_a_reader_on_windows_is_waited_for(refusals, tmp_path, monkeypatch):
    path, waits = tmp_path / "held.json", []
    path.write_bytes(b"old")

    def replace(source, target, replace=os.replace):
        if len(waits) < refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(files.time, "sleep", waits.append)
    if refusals == 3:
        write_whole(path, b"new")
    else:
        with pytest.raises(PermissionError, match=r"open in another program.*held\.json"):
            write_whole(path, b"new")
    assert path.read_bytes() == (b"new" if refusals == 3 else b"old")
    assert list(tmp_path.iterdir()) == [path]
