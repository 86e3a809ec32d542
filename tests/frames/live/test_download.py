import threading

import pytest

from edge.frames.feed import safe_name
from edge.frames.sources import CaptureError
from tests.support.bench_camera import photo

pytestmark = pytest.mark.usefixtures("hurried")


def capture(bench, url, **camera):
    bench.aircraft.on_trigger = lambda: bench.aircraft.announce(bench.aircraft.take(), url=url)
    return bench.source(source="stills", **camera).capture()


@pytest.mark.parametrize(
    "form", ["http://{host}/a.jpg", "HTTP://{host}/a.jpg", "http://127.0.0.1@{host}/a.jpg"]
)
def test_another_host_is_refused_before_connecting(bench, form):
    other = bench.other_server()
    with pytest.raises(CaptureError, match=r"names the host '127\.0\.0\.2'.*camera\.host"):
        capture(bench, form.format(host=f"127.0.0.2:{other.port}"))
    assert other.connections == 0


def test_the_configured_host_replaces_the_heartbeats(bench, aircraft):
    other = bench.other_server()
    other.files["/a.jpg"] = photo(9)
    assert capture(bench, f"{other.url}/a.jpg", host="127.0.0.2").image == photo(9)
    with pytest.raises(CaptureError, match="names the host"):
        capture(bench, f"{aircraft.server.url}/IMG_0.jpg", host="127.0.0.2")


def test_redirects_and_proxies_are_not_followed(bench, aircraft, monkeypatch):
    other = bench.other_server()
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, other.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)

    def redirect(request):
        request.send_response(302)
        request.send_header("Location", f"{other.url}/a.jpg")
        request.end_headers()

    aircraft.server.files["/a.jpg"] = redirect
    with pytest.raises(CaptureError, match="HTTP 302"):
        capture(bench, f"{aircraft.server.url}/a.jpg")
    assert other.connections == 0


@pytest.mark.parametrize("form", ["file://{}", "{}", "mftp://{}"])
def test_a_path_never_reads_the_stations_own_file(bench, tmp_path, form):
    (tmp_path / "a.jpg").write_bytes(photo(0))
    with pytest.raises(CaptureError, match=r"no download|cannot download"):
        capture(bench, form.format(tmp_path / "a.jpg"), download_timeout_s=0.2)


@pytest.mark.parametrize("url", ["", "http://", "http://127.0.0.1:x/a", "mftp://comp=300:a.jpg"])
def test_a_malformed_address_is_one_lost_frame(bench, url):
    with pytest.raises(CaptureError):
        capture(bench, url)


@pytest.mark.parametrize(
    ("chunk", "limit"), [(b"x" * 50_000, "max_file_mb"), (b"x", "download_timeout_s")], ids=len
)
def test_an_endless_file_meets_a_limit(bench, aircraft, chunk, limit):
    def endless(request):
        request.send_response(200)
        request.end_headers()
        while not threading.Event().wait(0.005):
            request.wfile.write(chunk)

    aircraft.server.files["/a.jpg"] = endless
    limits = {"max_file_mb": 0.1} if limit == "max_file_mb" else {"download_timeout_s": 0.3}
    with pytest.raises(CaptureError, match=limit):
        capture(bench, f"{aircraft.server.url}/a.jpg", **limits)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/DCIM/100MEDIA/IMG_0001.JPG", "IMG_0001.JPG"),
        ("..\\..\\a b#+.jpg", "a_b__.jpg"),
        ("a/..", "photo.jpg"),
        ("-x.jpg", "x.jpg"),
    ],
)
def test_names_are_safe(path, name):
    assert safe_name(path) == name
