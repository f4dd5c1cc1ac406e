"""Where a read happens to end never changes what is read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drifter.wire import message as rpc
from drifter.wire.framing import Events, Lines
from drifter.wire.headers import Mirror


def fed(framer, data, size):
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    return [frame for chunk in [*chunks, b""] for frame in framer.feed(chunk)]


@given(st.lists(st.binary(min_size=1).filter(lambda line: b"\n" not in line)), st.integers(1, 30), st.booleans())
def test_lines_come_out_as_they_went_in(lines, size, terminated):
    data = b"\n".join(lines) + b"\n" * (terminated and bool(lines))
    assert fed(Lines(), data, size) == lines


def test_a_line_over_the_limit_costs_only_itself():
    assert fed(lines := Lines(limit=10), b"one\n" + b"x" * 50 + b"\ntwo\n", 4) == [b"one", b"", b"two"]
    assert lines.overflowed


@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
@pytest.mark.parametrize("size", [1, 2, 3, 1000])
def test_events(end, size):
    stream = [
        b": ping",
        b"",
        b"id: 1",
        b"data:",
        b"",
        b"event: message",
        b"data: {",
        b"data:}",
        b"id: 2",
        b"",
        b"data: cut",
    ]
    assert fed(events := Events(), end.join(stream), size) == [b"{\n}"]
    assert events.last_id == "2"


@given(
    st.lists(st.sampled_from([b"data", b"id", b"retry", b":", b" ", b"\r", b"\n", b"\xff", b"9"])), st.integers(1, 5)
)
def test_any_event_stream_reads_the_same_in_pieces(pieces, size):
    assert fed(Events(), b"".join(pieces), size) == fed(Events(), b"".join(pieces), 10_000)


def test_broken_text_is_mended_and_whole_text_is_left():
    line = b'\xef\xbb\xbf{"a":"\\ud83d","b":"\\ud83d\\ude00","c":"\\\\ud83d","d":"caf\xe9"}'
    assert rpc.parse(line) == [{"a": "\ufffd", "b": "😀", "c": "\\ud83d", "d": "caf\ufffd"}]


@given(st.text())
def test_any_argument_survives_as_a_header(value):
    mirror = Mirror()
    mirror.learn({"result": {"tools": [{"name": "t", "inputSchema": {"properties": {"a": {"x-mcp-header": "A"}}}}]}})
    headers = mirror.headers(message := rpc.request(1, "tools/call", {"name": "t", "arguments": {"a": value}}))
    assert headers["mcp-param-a"].isascii() and headers["mcp-param-a"].isprintable()
    assert mirror.mismatch(message, headers) is None
    assert mirror.mismatch(message, headers | {"mcp-param-a": headers["mcp-param-a"] + "x"}) == "mcp-param-a"


def test_an_event_that_was_cut_off_is_asked_for_again():
    events = Events()
    assert events.feed(b"id: 1\ndata: whole\n\nid: 2\ndata: ha") == [b"whole"]
    assert events.continued().last_id == "1"
