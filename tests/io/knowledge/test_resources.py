"""Downloads come from a server on loopback: the real list is replaced before anything is fetched."""

import hashlib
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from oncofactor.io.knowledge import resources
from oncofactor.io.knowledge.resource_list import RESOURCES, Download, Resource

BODY = b"gene\tset\n" * 300_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        self.send_response(server.status)
        self.send_header("Content-Length", str(len(server.body)))
        self.end_headers()
        self.wfile.write(server.body[: server.cut])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.asked, server.status, server.body, server.cut = [], 200, BODY, None
    server.url, server.cache = f"http://127.0.0.1:{server.server_port}", tmp_path / "cache"
    pinned = Download("a.txt", f"{server.url}/a", f"md5:{hashlib.md5(BODY).hexdigest()}")
    loose = Download("b.txt", f"{server.url}/b")
    files = {"pinned": (pinned,), "loose": (loose,), "both": (pinned, loose)}
    monkeypatch.setattr(
        resources, "RESOURCES", {name: Resource("v1", "Sets", "CC0", own) for name, own in files.items()}
    )
    monkeypatch.setenv("ONCOFACTOR_CACHE", str(server.cache))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def fetch(run, server):
    return lambda *arguments, status=0: run("resources", "fetch", *arguments, status=status, output=False)


def test_fetches_once_and_shows_the_licence(server, fetch):
    assert resources.cached("pinned") is None
    first = fetch("PINNED")
    assert "CC0" in first.stderr
    assert first.stdout.strip() == str(resources.cached("pinned"))
    assert resources.cached("pinned").read_bytes() == BODY
    assert resources.cached("both") is None
    fetch("both", "pinned")
    assert resources.cached("both") == server.cache / "v1"
    assert server.asked == ["/a", "/b"]


@pytest.mark.parametrize("name", ["pinned", "loose"])
def test_a_damaged_copy_is_replaced(server, name):
    resources.fetch(name).write_bytes(b"damaged")
    assert resources.fetch(name).read_bytes() == BODY


def test_a_file_without_a_published_checksum_is_held_to_its_first(server, fetch):
    assert hashlib.sha256(BODY).hexdigest() in fetch("loose").stderr
    resources.cached("loose").unlink()
    server.body = b"changed"
    assert "b.txt.sha256" in fetch("loose", status=1).stderr
    assert resources.cached("loose") is None


@pytest.mark.parametrize(
    ("name", "fault", "message"),
    [
        ("pinned", {"body": b"other"}, "does not have the checksum"),
        ("pinned", {"status": 404, "body": b""}, "404"),
        ("pinned", {"cut": 1000}, "connection was cut"),
        ("loose", {"cut": 1_500_000}, "connection was cut"),
        ("loose", {"body": b"<!DOCTYPE html><p>Log in"}, "web page"),
        ("loose", {"body": b""}, "or nothing"),
    ],
)
def test_a_failure_leaves_nothing_and_a_rerun_works(server, fetch, name, fault, message):
    vars(server).update(fault)
    assert message in fetch(name, status=1).stderr
    assert not list(server.cache.glob("*/*"))
    vars(server).update(status=200, body=BODY, cut=None)
    assert resources.fetch(name).read_bytes() == BODY


def test_a_cache_that_cannot_be_made(server, fetch):
    server.cache.write_text("a file")
    assert "ONCOFACTOR_CACHE" in fetch("pinned", status=1).stderr
    assert resources.cached("pinned") is None


def test_a_read_only_cache_serves_what_it_has(server, fetch):
    fetch("pinned")
    folder = server.cache / "v1"
    folder.chmod(0o555)
    if os.access(folder, os.W_OK):
        pytest.skip("this user can write anywhere")
    assert "a.txt" in fetch("pinned").stdout
    assert "ONCOFACTOR_CACHE" in fetch("loose", status=1).stderr
    folder.chmod(0o755)


def test_a_mirror_is_laid_out_like_the_cache(server, fetch):
    fetch("pinned", "--mirror", f"{server.url}/copy/")
    assert server.asked == ["/copy/v1/a.txt"]


def test_an_unknown_name_stops_all_downloads(server, fetch):
    assert "'pinned'" in fetch("pinned", "other", status=2).stderr
    assert not server.asked


def test_the_list_shows_every_licence_and_missing_checksum(run):
    shown = run("resources", "list", "--addresses", output=False).stdout
    assert all(name in shown and resource.licence in shown for name, resource in RESOURCES.items())
    assert "no published one is known" in shown
    for download in (download for resource in RESOURCES.values() for download in resource.downloads):
        assert download.url.startswith("https://")
        assert download.checksum is None or re.fullmatch("md5:[0-9a-f]{32}|sha256:[0-9a-f]{64}", download.checksum)
