"""Where network files come from. A loopback server stands in for the hub."""

import hashlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pytest

from facebench import FacebenchError
from facebench.networks.download import Published, network_file
from facebench.storage import cache_folder

CONTENT = b"weights" * 100
NETWORK = Published("maker/tiny", "tiny.onnx", hashlib.sha256(CONTENT).hexdigest())


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = self.server.files.get(self.path)
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.files.get(self.path, b""))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    """What the server has, by address."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files = {"/maker/tiny/resolve/main/tiny.onnx": CONTENT}
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    real = huggingface_hub.hf_hub_download
    local = {"endpoint": f"http://127.0.0.1:{server.server_port}", "token": False}
    local["cache_dir"] = tmp_path_factory.mktemp("hub")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *a, **k: real(*a, **k, **local))
    monkeypatch.delenv("FACEBENCH_MODELS", raising=False)
    yield server.files
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once_and_again_if_it_is_damaged(hub):
    path = network_file(NETWORK)
    assert path.read_bytes() == CONTENT
    path.write_bytes(CONTENT[:-1])
    assert network_file(NETWORK).read_bytes() == CONTENT
    hub.clear()
    assert network_file(NETWORK) == path


@pytest.mark.parametrize(("content", "cause"), [(None, "cannot download.*404"), (b"x", "SHA-256")])
def test_a_failed_or_wrong_download_is_named_and_not_kept(hub, content, cause):
    hub.update(dict.fromkeys(hub, content))
    with pytest.raises(FacebenchError, match=f"{cause}.*maker/tiny.*FACEBENCH_MODELS"):
        network_file(NETWORK)
    assert not list(cache_folder().glob("networks/*"))


def test_a_damaged_copy_in_the_hubs_cache_is_replaced(hub):
    Path(huggingface_hub.hf_hub_download("maker/tiny", "tiny.onnx")).write_bytes(CONTENT[:-1])
    assert network_file(NETWORK).read_bytes() == CONTENT


def test_the_hubs_own_cache_serves_offline(networks, tmp_path):
    repository, commit = tmp_path / "models--opencv--face_recognition_sface", "0" * 40
    shutil.copytree(networks, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    offline = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1", "FACEBENCH_MODELS": ""}
    code = "import facebench as fb; print(fb.SFace().transform([[[1, 2], [3, 4]]]).shape)"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | offline)
    assert printed.strip() == b"(1, 128)"


def test_the_chosen_folder_comes_first_and_is_verified(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("FACEBENCH_MODELS", str(tmp_path))
    assert network_file(NETWORK).parent == cache_folder() / "networks"
    (tmp_path / "tiny.onnx").write_bytes(CONTENT)
    assert network_file(NETWORK) == tmp_path / "tiny.onnx"
    (tmp_path / "tiny.onnx").write_bytes(b"<html>")
    with pytest.raises(FacebenchError, match=r"tiny\.onnx is cut off, or is another network"):
        network_file(NETWORK)
    monkeypatch.setenv("FACEBENCH_MODELS", str(tmp_path / "absent"))
    with pytest.raises(FacebenchError, match="absent, which is not a folder"):
        network_file(NETWORK)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delenv("FACEBENCH_MODELS", raising=False)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(FacebenchError, match="need the photos extra"):
        network_file(NETWORK)
