import json

import pytest
from support.transcripts import replied, said, session, typed, used


@pytest.mark.parametrize("knows_server", [True, False])
def test_a_past_turn_becomes_a_task_that_runs(space, knows_server):
    use = {"type": "tool_use", "id": "t", "name": "mcp__library__find_books", "input": {"query": "dune"}}
    text = json.dumps({"books": [{"id": "b", "title": "Dune"}], "api_key": "zqx-secret"})
    rows = [
        said("user", {"type": "text", "text": "<ide_selection>x</ide_selection>Find Dune \ud83d"}),
        said("assistant", use, id="r", model="m"),
    ]
    source = session(space.home, *rows, said("user", {"type": "tool_result", "tool_use_id": "t", "content": text}))
    space.configure("forgets", "forgets", tasks=[], servers=[space.library] * knows_server)
    made = space.json("history", "task", "abc", "--source", source)
    assert (made["task"], "inferred" in str(made["notes"])) == ("find-dune", not knows_server)
    assert "zqx" not in space.written() + space.drifter("history", "show", "abc", "--source", source, "--json").stdout
    if knows_server:
        space.configure("forgets", "forgets", tasks=[{"id": "find-dune", "prompt": "Find Dune"}])
        space.drifter("run", "--yes", "--operator", "parameter_rename")
    else:
        assert (
            space.json("mutate", "fixtures/find-dune.yaml", "--operator", "parameter_rename")["changes"][0]["path"]
            == "query"
        )


def test_a_new_config_keeps_the_model_and_the_fixture_keeps_the_answer(space):
    call = used("t", "mcp__library__find_books", {"query": "dune"}, '{"id": "bk_41x"}')
    source = session(space.home, typed("Find Dune"), *call, replied("r", "It is bk_41x."))
    space.config.unlink()
    made = space.json("history", "task", "abc", "--source", source, "--task-id", "dune")
    assert 'model: "m"' in (space.root / "drifter.yaml").read_text()
    assert "It is bk_41x." in (space.root / made["fixture"]).read_text()
