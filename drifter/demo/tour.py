"""Records the demo server, then tests three agents, with the code that every project runs."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from drifter import api
from drifter.base.yamlfile import dump
from drifter.demo import agents
from drifter.report.document import Block, Heading, Line
from drifter.report.experiment import experiment
from drifter.report.recorded import expected

_CONFIG = {
    "servers": [{"name": "billing", "command": [sys.executable, "-P", str(Path(__file__).with_name("server.py"))]}],
    "tasks": [{"id": "overdue", "prompt": "Which of Acme's invoices are overdue?"}],
}


class Scene(NamedTuple):
    title: str
    agent: Callable[[api.Job], str]
    operator: str | None
    exit: api.Exit  # what a working Drifter must find


SCENES = {
    "healthy": Scene("2. drifter test: the same agent, with no server", agents.reads_schemas, None, api.Exit.OK),
    "careless": Scene("3. drifter test: the right calls, and a wrong answer", agents.careless, None, api.Exit.TASK),
    "reads_schemas": Scene(
        "4. drifter run: every parameter is renamed, and the agent reads the schemas",
        agents.reads_schemas,
        "parameter_rename",
        api.Exit.OK,
    ),
    "hard_coded": Scene(
        "5. drifter run: the same, with `customer_id` hard-coded", agents.hard_coded, "parameter_rename", api.Exit.TASK
    ),
}


def tour(show: Callable[[list[Block]], None]) -> dict[str, api.Result]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        config = Path(folder, "drifter.yaml")
        config.write_text(dump(_CONFIG), encoding="utf-8")
        show([Line("1. drifter record: a scripted agent, against a live MCP server", strong=True)])
        recorded = api.record(agents.reads_schemas, repeats=1, config=config)
        show(expected(recorded.task, recorded.expected)[:-1] if recorded.expected else [])
        results = {}
        for name, scene in SCENES.items():
            if scene.operator:
                results[name] = api.run(scene.agent, scene.operator, config=config)
            else:
                results[name] = api.test(scene.agent, config=config)
            show([Heading(scene.title), *experiment(results[name])])
    show([Heading('In your own project: drifter init; drifter record "what the agent should do"; drifter test')])
    return results
