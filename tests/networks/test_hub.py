"""`hf://` names, through the real client and a Hub on the loopback interface."""

import hashlib
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from own_networks import Plain

from whist_env import load_agent
from whist_env.errors import WhistError
from whist_env.networks import load_network, save_network
from whist_env.networks.checkpoint import read_checkpoint

hub = pytest.importorskip("huggingface_hub")
constants = pytest.importorskip("huggingface_hub.constants")


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        file = self.server.root / self.path.lstrip("/")
        data = file.read_bytes() if file.is_file() else b""
        self.send_response(200 if data else 404)
        self.send_header("X-Repo-Commit", hashlib.sha1(os.fsencode(file.parent)).hexdigest())
        self.send_header("ETag", hashlib.sha256(data).hexdigest())
        self.send_header("Content-Length", str(len(data)))
        if not data:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        return data

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """The folder that is served as the branch `main` of `someone/whist`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.root, endpoint = tmp_path / "served", f"http://127.0.0.1:{server.server_port}"
        settings = {  # the client reads its environment variables only once, when it is imported
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_OFFLINE": False,
            "HF_HUB_ETAG_TIMEOUT": 60,
            "HF_HUB_DOWNLOAD_TIMEOUT": 60,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert hub.hf_hub_url("someone/whist", "file").startswith(endpoint), (
            "requests would leave this machine"
        )
        (folder := server.root / "someone/whist/resolve/main").mkdir(parents=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder
        server.shutdown()


def test_a_fetched_file_plays_as_its_source_at_the_revision_named(repository, seen):
    read_checkpoint("club").save(repository / "player.safetensors")
    (repository.parent / "v1/old").mkdir(parents=True)
    read_checkpoint("novice").save(repository.parent / "v1/old/player.safetensors")
    for address, name in (("whist/player", "club"), ("whist@v1/old/player", "novice")):
        agent = load_agent(f"hf://someone/{address}.safetensors,aim=game")
        np.testing.assert_array_equal(agent.act(seen), load_agent(name).act(seen))
    assert load_network("hf://someone/whist/player.safetensors").options == load_network("club").options


@pytest.mark.parametrize(
    ("address", "served"),
    [
        ("someone/whist@refs/pr/3", "someone/whist/resolve/refs%2Fpr%2F3"),
        ("someone/whist@runs%2Fseed1", "someone/whist/resolve/runs%2Fseed1"),
        ("models/someone/whist", "someone/whist/resolve/main"),
        ("datasets/someone/whist", "datasets/someone/whist/resolve/main"),
    ],
)
def test_an_address_means_what_the_client_says(address, served, repository):
    (folder := repository.parents[3] / served).mkdir(parents=True, exist_ok=True)
    read_checkpoint("forgetful-v1").save(folder / "player.safetensors")
    assert load_agent(f"hf://{address}/player.safetensors").recall == "last_trick"


def test_a_fetched_file_runs_no_code_without_trust(repository):
    save_network(Plain(), repository / "own.safetensors")
    for name in ("model.zip", "model.bin"):
        with zipfile.ZipFile(repository / name, "w") as archive:
            archive.writestr("data", "{}")
            archive.writestr("policy.pth", "")
    for name in ("own.safetensors", "model.zip", "model.bin"):
        for prefix in ("", "search:"):
            with pytest.raises(WhistError, match="trust"):
                load_agent(f"{prefix}hf://someone/whist/{name}")
    assert type(load_agent("hf://someone/whist/own.safetensors,trust=true").module()) is Plain


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("someone/whist", "hf://OWNER/REPO/FILE"),
        ("buckets/someone/whist/player.safetensors", "hf://OWNER/REPO/FILE"),
        ("someone/whist/none.onnx", r"cannot fetch .*none\.onnx.*404"),
    ],
)
def test_a_wrong_address_is_named(address, message, repository):
    with pytest.raises(WhistError, match=message):
        load_agent(f"hf://{address}")
