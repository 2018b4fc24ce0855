"""`live --http`: the page in Chromium, the other paths, and who is let in."""

import base64
import fcntl
import json
import os
import pty
import re
import select
import socket
import struct
import subprocess
import termios
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
from browser import Browser
from harness import BINARY
from live_market import PATIENCE, next_message, wait_for
from prometheus_client.parser import text_string_to_metric_families

RANKED = ["--bar", "1m", "--late", "0", "-i", "m=sma(close,2)", "-i", "r=rank(-close)"]
HOSTILE = "<img src=x onerror=alert(1)>|%&#'\\"
TOKEN = "0123456789abcdef"


def start(market, *options, port=0):
    market.start("--http", f"127.0.0.1:{port}", *options)
    return int(re.search(r"The board is at http://127.0.0.1:(\d+)/", market.said())[1])


def get(port, path, method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as client:
        client.request(method, path, headers=headers)
        response = client.getresponse()
        return response.status, response.read().decode()


def top(port):
    status, body = get(port, "/api/top")
    return json.loads(body) if status == 200 else {}


def metrics(port):
    families = text_string_to_metric_families(get(port, "/metrics")[1])
    samples = [sample for family in families for sample in family.samples]
    return {(s.name.removeprefix("tickrank_"), s.labels.get("endpoint")): s.value for s in samples}


def send_minute(market, minute):
    prices = {"BIG": 64000 + minute, HOSTILE: 20 + minute, "MID": 5, "TINY": "0.00001234"}
    market.send(*(f"10:0{minute}:01,{symbol},{price},1" for symbol, price in prices.items()))


@pytest.fixture
def browser(tmp_path):
    with closing(Browser(tmp_path)) as opened:
        opened.resize(1300, 800)
        yield opened


def test_the_page(market, browser):
    strategy = ["--entry", "close > 60000", "--max-positions", 2, "--alert", "high_up=close > 21"]
    port = start(market, *RANKED, *strategy, "--top", 3)
    address = f"http://127.0.0.1:{port}/"
    for minute in range(4):
        send_minute(market, minute)
    browser.call("Page.navigate", url=address)

    def column(name, table="rows"):
        return f"#{table} td[data-name={name}]"

    def type_filter(text):
        browser.each("#filter", f"(node.value = {json.dumps(text)}, node.oninput())")

    browser.expect(column("close"), ["64002", "22", "5"])
    assert browser.each(column("symbol")) == ["BIG", HOSTILE, "MID"]
    assert browser.each(column("symbol", "alerts")) == [HOSTILE, "BIG"]
    browser.expect("#positions td", ["BIG", "50.00%", "64001", "0.00%"])
    browser.expect(column("ticks", "feeds"), ["16"])

    browser.each("#rows tbody tr:nth-child(2)", "(node.click(), node.isOld = true)")
    browser.expect(".candle", [True] * 3, "true")
    send_minute(market, 4)
    browser.expect("#legend button", ["m 22.5", "r 2"])
    assert (browser.each("#symbol"), len(browser.each(".candle"))) == ([HOSTILE], 4)
    assert browser.each(".indicator", "node.dataset.name") == ["m", "r"]
    browser.expect("#rows tbody tr", [False, True, False], "!!node.isOld")

    browser.each("#all", "node.click()")
    browser.expect(column("close"), ["64003", "23", "5", "0.00001234"])
    browser.each("#rows th:nth-child(3)", "node.click()")
    assert browser.each(column("symbol")) == ["TINY", "MID", HOSTILE, "BIG"]
    type_filter("close < 23")
    assert browser.each(column("symbol")) == ["TINY", "MID"]
    type_filter("big tin")
    assert browser.each(column("symbol")) == ["TINY", "BIG"]

    assert not re.search("NaN|undefined|Infinity", browser.run("document.body.innerHTML"))
    assert browser.each("img") == []
    assert browser.heard("Runtime.exceptionThrown") == browser.heard("Log.entryAdded") == []
    asked = {event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")}
    assert asked and all(url.startswith((address, "data:")) for url in asked)

    market.stop()
    browser.expect("#state", ["not connected"])
    start(market, "--top", 3, port=port)
    send_minute(market, 5)
    browser.expect(column("close"), ["0.00001234", "64004"])

    market.stop()
    start(market, *RANKED, *strategy, "--update", "50ms", port=port)
    type_filter("")
    browser.each("#leaders", "node.click()")
    market.send(f"10:05:02,{HOSTILE},70000,1")
    browser.expect(column("close"), ["0.00001234", "5", "64005", "70000"])
    assert browser.each("#caption")[0].endswith("10:05:00 · forming")
    browser.expect("#legend button", ["m 35012", "r 1"])
    assert browser.each(".candle", "node.matches('.forming')")[-2:] == [False, True]


def test_the_top_is_the_published_one_also_after_a_crash(market):
    port = start(market, *RANKED)
    assert (get(port, "/healthz"), get(port, "/api/top")[0]) == ((200, "ok\n"), 503)
    subscriber = market.subscribe("top|")
    send_minute(market, 0)
    send_minute(market, 1)
    published = next_message(subscriber, "top|")
    market.subscribe("top|")  # its snapshot reaches the board too
    assert wait_for(lambda: top(port)) == published
    market.kill()
    port = start(market)
    assert wait_for(lambda: top(port)) == published


def test_metrics_have_each_feeds_lag(market, tmp_path):
    odd = f'{market.published}"\\'
    port = start(market, *RANKED, "--listen", odd)
    market.feed.send_string("nonsense")
    market.feed.send_string(f"{time.time_ns() - 900 * 10**9},A,1")
    wait_for(lambda: metrics(port).get(("ticks_total", None)) == 1)
    found, endpoint = metrics(port), market.feed.last_endpoint.decode()
    assert found["dropped_subscribers_total", None] == 0
    assert 900 <= found["feed_lag_seconds", endpoint] < 900 + PATIENCE
    assert ("feed_lag_seconds", odd) not in found
    assert [found["feed_ticks_total", name] for name in (endpoint, odd)] == [1, 0]
    assert found["malformed_total", None] == found["symbols", None] == 1


def test_it_is_read_only_and_checks_the_host(market):
    port = start(market, "--http-name", "desk.example")
    for host in ("localhost", f"LOCALHOST:{port}", "[::1]:80", "desk.example:443"):
        assert get(port, "/", Host=host)[0] == 200
    for host in (
        "evil.example",
        "127.0.0.1.evil.example",
        "localhost:1@evil",
        "",
        "[::1",
        "a" * 999,
    ):
        assert get(port, "/metrics", Host=host)[0] == 403
    assert [get(port, "/", method)[0] for method in ("HEAD", "POST", "DELETE")] == [200, 405, 405]
    for path in ("/nothing", "/../../../schema/late.sql", "/" + "x" * 999):
        assert get(port, path)[0] == 404
    assert json.loads(get(port, f"/page/news?after=x&symbol={'%7C' * 300}")[1])["messages"]


def test_a_token_guards_every_path(market, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\r\n")
    port = start(market, "--http-token", tmp_path / "token")
    for path in ("/", "/api/top", "/metrics", "/healthz", "/page/news"):
        assert get(port, path)[0] == 401
    for wrong in ("Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}0", "Basic !", TOKEN):
        assert get(port, "/", Authorization=wrong)[0] == 401
    for right in (f"Bearer {TOKEN}", "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode()):
        assert get(port, "/", Authorization=right)[0] == 200


def test_refusals(market, tmp_path):
    assert "--http-token" in market.refusal("--http", "0.0.0.0:0", status=2)
    for address in ("8080", "127.0.0.1", "127.0.0.1:70000", "127.0.0.1:80x", ":80"):
        assert "not an address and a port" in market.refusal("--http", address, status=2)
    (tmp_path / "token").write_text("short")
    assert "16 or more" in market.refusal(
        "--http", "127.0.0.1:0", "--http-token", tmp_path / "token"
    )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in market.refusal("--http", f"127.0.0.1:{taken.getsockname()[1]}")


def test_stalled_clients_are_bounded_and_hold_up_nothing(market):
    port = start(market, *RANKED)
    assert get(port, "/healthz")[0] == 200
    descriptors = len(os.listdir(f"/proc/{market.live.pid}/fd"))
    subscriber = market.subscribe("top|")
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.socket()) for _ in range(200)]
        clients[0].setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        for client in clients:
            client.connect(("127.0.0.1", port))
        clients[0].sendall(b"GET /chart.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000)
        clients[1].sendall(b"GET / HTT")
        for minute in range(4):
            send_minute(market, minute)
        assert [next_message(subscriber, "top|")["seq"] for _ in range(3)] == [1, 2, 3]
        assert len(os.listdir(f"/proc/{market.live.pid}/fd")) < descriptors + 128 + 10
    assert top(port)["seq"] == 3
    market.stop()


def test_no_program_loads_the_http_library_unasked():
    assert "microhttpd" not in subprocess.check_output(["ldd", BINARY], text=True)


def test_watch_keeps_a_tiny_prices_digits(market):
    market.start(*RANKED)
    send_minute(market, 0)
    send_minute(market, 1)
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 20, 100, 0, 0))
    terminal = {"stdin": subprocess.DEVNULL, "stdout": theirs}
    market.spawn("watch", market.published, **terminal, env={**os.environ, "TERM": "xterm"})
    shown = b""
    while not re.search(rb"TINY.*\n", shown):
        assert select.select([ours], [], [], PATIENCE)[0]
        shown += os.read(ours, 65536)
    assert re.search(rb"TINY.* 0\.00001234", shown)
    os.close(ours)
    os.close(theirs)
