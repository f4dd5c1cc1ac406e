import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.workspace import ROOT

from drifter.base import jsonfile, yamlfile
from drifter.base.errors import UsageError
from drifter.config.edit import add_task
from drifter.config.model import Task
from drifter.config.project import load
from drifter.experiment.options import Options, rule_of
from drifter.upgrade.dumps import read_dump

TYPED = """\
# our servers
version: 1
servers:
  - name: no
    command: [tool, 1.10, 2026-01-02, 007]
    env: &shared {PORT: 8080, DEBUG: off}
  - name: größe
    url: http://localhost/mcp
    headers: {<<: *shared}
agent: {preset: Claude-Code, tool_search: yes}
tasks:
policy:
"""


def loaded(tmp_path, text, encoding="utf-8"):
    (tmp_path / "drifter.yaml").write_bytes(text.encode(encoding))
    return load(str(tmp_path))


@pytest.mark.parametrize("encoding, end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_as_people_type_and_save_it(tmp_path, encoding, end):
    config = loaded(tmp_path, TYPED.replace("\n", end), encoding).config
    assert [server.name for server in config.servers] == ["no", "größe"]
    assert config.servers[0].command == ["tool", "1.10", "2026-01-02", "007"]
    assert config.servers[1].headers == {"PORT": "8080", "DEBUG": "off"}
    assert (config.agent.preset, config.agent.tool_search) == ("claude-code", True)


@pytest.mark.parametrize(
    "text, message",
    [
        ("version: 1\nServers: []", ":2: unknown key `Servers`. Did you mean `servers`?"),
        (
            "tasks:\n- id: a\n  assert:\n    result_contains: x",
            ":4: unknown key `result_contains`. Use `result_has_keys`",
        ),
        ("tasks: []\ntasks: []", ":2: `tasks` is given twice"),
        ("servers:\n- name: a\n  command: npx server", ":3: `command`: expected a list, got text"),
        ("agent: {preset: claude}", "Did you mean `claude-code`?"),
        ("tasks:\n- id: ../a", ":2: a task's id names its fixture"),
        ("servers:\n\t- a", ":2: this is not valid YAML"),
        ("version:\u00a01\nservers: []", "no-break space"),
        ("agent: {command: [a, {task.prompt}]}", "`command`: expected text"),
        ("a: " + "[" * 101 + "]" * 101, "deeper than the limit"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases expand"),
        ("a: &a [*a]", "names no finished anchor"),
    ],
    ids=range(12),
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        loaded(tmp_path, text)


def test_mcp_drifters_calibration_is_honoured(tmp_path):
    (tmp_path / "calibration.yaml").write_text(
        "fidelity_floor: 0.5\nplateau: {window: 3}\nbehavior: {margin: 0.2, z: 1.6}\nbaseline: {repeats: 20}"
    )
    rule, (remark,) = rule_of(loaded(tmp_path, "record: {dir: elsewhere, redact: shape}"), Options())
    assert (rule.floor, rule.margin, rule.most) == (0.5, 0.2, 20) and remark.names == ("plateau", "behavior.z")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "version: 1 # one",
        "\ufefftasks:\r\n  - id: a  # first\r\n    prompt: |\r\n      Höhe\r\n\r\n# next\r\npolicy: {}\r\n",
        "tasks: []  # none\npolicy: {}\n",
        "tasks:\n# soon\npolicy: {}\n",
        "tasks:\n- {id: a}",
        "tasks: [{id: a},]\n",
        '{"version": 1}',
        '{"tasks": [\n]}',
    ],
)
def test_adding_a_task_keeps_everything_else(tmp_path, text):
    before = loaded(tmp_path, text).config.tasks
    add_task(path := tmp_path / "drifter.yaml", task := Task("new", 'Say: "no" # twice\nplease'))
    assert load(str(tmp_path)).config.tasks == [*before, task]
    assert all(comment in path.read_bytes().decode() for comment in re.findall("# .*", text))


texts = st.text(st.characters(codec="utf-8")) | st.sampled_from(
    ["no", "1e3", "007", "null", "2026-01-02", "a\n b \n", "<<", "~"]
)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts


@given(st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner)))
def test_any_json_survives_yaml(value):
    assert yamlfile.parse(yamlfile.dump({"v": value}).encode(), "test") == [{"v": value}]


def test_the_example_config_is_valid():
    assert load(str(ROOT / "drifter.yaml.example")).config.tasks


@given(st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts | st.just('//",]'), inner)))
def test_any_json_survives_comments_and_trailing_commas(tmp_path_factory, value):
    lines = json.dumps([value], indent=1, ensure_ascii=False).split("\n")
    closed = (line + "," * (line[-1] not in ",[{" and n < len(lines)) for n, line in enumerate(lines, 1))
    text = "/* a,] */" + "".join(f'{line} // "b\r\n' for line in closed)
    (path := tmp_path_factory.mktemp("json") / "a.json").write_bytes(text.encode("utf-8-sig"))
    assert jsonfile.read(path) == [value]


def test_a_key_that_a_manifest_gives_twice_is_named(tmp_path):
    (tmp_path / "a.json").write_text('[{"name": "a", "name": "b"}]')
    with pytest.raises(UsageError, match="`name` is given twice"):
        read_dump(tmp_path / "a.json")
