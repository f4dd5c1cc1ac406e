"""The stdio proxy behaves as a direct connection does."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from support.workspace import DRIFTER, PYTHON, eventually

posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
CALL = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_book","arguments":{"book_id":"b"}}}\n'
ECHO = "import os\nwhile data := os.read(0, 65536): os.write(1, data)"


def observe(space, code):
    return space.start([*DRIFTER, "observe", "--", *PYTHON, "-c", code])


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_any_bytes_pass_and_trouble_is_said_once(space):
    data = b"banner\r\n\n\xff\xfe{\n" + b"[" * 9000 + b"\n" + os.urandom(3_000_000) + b"no newline"
    output, errors = observe(space, ECHO).communicate(data)
    assert output == data
    assert errors.count(b"not recorded") == 1


def test_environment_stderr_and_status_are_the_servers_own(space):
    code = "import json, os, sys; print(json.dumps(dict(sorted(os.environ.items()))))"
    code += "; sys.stderr.write('note'); sys.exit(9)"
    direct, proxied = space.start([*PYTHON, "-c", code]), observe(space, code)
    assert (proxied.communicate(), proxied.returncode) == (direct.communicate(), direct.returncode)


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_nothing_is_left_behind_however_the_proxy_ends(space, name):
    code = (
        "import os, signal, subprocess, time; signal.signal(1, signal.SIG_DFL); signal.signal(2, signal.SIG_DFL)\n"
        "helper = subprocess.Popen(['sh', '-c', 'trap \"\" INT TERM HUP; sleep 60'])\n"
        "time.sleep(0.3); print(os.getpid(), helper.pid, flush=True); time.sleep(60)"
    )
    proxy = observe(space, code)
    pids = list(map(int, proxy.stdout.readline().split()))
    proxy.send_signal(getattr(signal, name))
    assert proxy.wait(10) == -getattr(signal, name)
    eventually(lambda: all(map(is_gone, pids)))


def test_calls_are_on_disk_while_the_proxy_runs(space):
    proxy = space.start([*DRIFTER, "observe"])
    proxy.stdin.write(CALL)
    proxy.stdin.flush()
    assert eventually(space.calls_in_corpus) == {"get_book": 1}


def test_many_proxies_share_one_corpus_and_one_key(space):
    for proxy in [space.start([*DRIFTER, "observe"]) for _ in range(8)]:
        proxy.stdin.write(CALL)
        proxy.stdin.close()
    eventually(lambda: space.calls_in_corpus() == {"get_book": 8})
    assert space.json("coverage")["coverage"] == 1


@posix
def test_a_full_disk_never_reaches_the_wire(space):
    import resource

    space.library["command"].pop()
    space.configure()
    proxy = space.start([*DRIFTER, "observe"], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900, 900)))
    output, errors = proxy.communicate(CALL * 50)
    assert (output.count(b'"result"'), errors.count(b"cannot be written"), proxy.returncode) == (50, 1, 0)
    assert 0 < space.calls_in_corpus()["get_book"] < 50


def test_a_mistake_elsewhere_in_the_config_does_not_stop_the_proxy(space):
    space.configure(taskz=[])
    assert b'"result"' in space.start([*DRIFTER, "observe"]).communicate(CALL)[0]


def test_a_huge_result_has_a_small_shape_whatever_the_order_of_its_keys(space):
    rows = "json.dumps([{'id': str(n)} for n in range(200_000)])"
    result = f"{{'content': [{{'type': 'text', 'text': {rows}}}]}}"
    code = f"import json; input(); print(json.dumps({{'result': {result}, 'id': 1}}))"
    observe(space, code).communicate(CALL)
    (file,) = (space.root / ".drifter/runs").glob("*.jsonl")
    (block,) = json.loads(file.read_text().splitlines()[-1])["call"]["result"]["content"]
    assert len(block["json"]) == 500


def test_nothing_slow_is_loaded_before_forwarding():
    code = (
        "import sys, drifter.cli.main, drifter.cli.observe, drifter.observe.observer, drifter.wire.relay;"
        "drifter.cli.main.parse(['observe']); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"msgspec", "rich", "asyncio", "dataclasses", "json", "hashlib", "shutil", "yaml"} & set(loaded)


def test_stats_name_a_foreign_file_and_prune_leaves_it(recorded):
    runs = recorded.root / ".drifter/runs"
    (runs / "other.jsonl").write_text('{"not": "ours"}\n')
    found = recorded.json("stats")
    assert "other.jsonl" in found["problems"][0] and "burn_book" in found["never_used"]["library"]
    assert recorded.json("prune", "--yes") == {"deleted": 0}
    for path in runs.iterdir():
        os.utime(path, (0, 0))
    assert recorded.json("prune", "--yes") == {"deleted": 1}
    assert [path.name for path in runs.glob("*.jsonl")] == ["other.jsonl"]
