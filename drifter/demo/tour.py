"""Records the demo server, then tests two agents against a rename, with the code that every project runs."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from drifter.base.yamlfile import dump
from drifter.config.project import load
from drifter.evaluate.experiment import run_experiment
from drifter.evaluate.plan import make_plan
from drifter.evaluate.result import Result
from drifter.evaluate.setting import Options
from drifter.report.document import Block, Heading, Line
from drifter.report.experiment import experiment
from drifter.setup.recording import Consent, Recorder

_CONFIG = {
    "servers": [{"name": "billing", "command": [sys.executable, "-P", str(Path(__file__).with_name("server.py"))]}],
    "agents": {name: {"function": f"drifter.demo.agents:{name}"} for name in ("reads_schemas", "hard_coded")},
    "tasks": [{"id": "overdue", "prompt": "Which of Acme's invoices are overdue?"}],
}
_SCENES = {
    "reads_schemas": "2. Replay with every parameter renamed, for an agent that reads the schemas",
    "hard_coded": "3. The same with `customer_id` hard-coded, for an agent that then says nothing is overdue",
}


def tour(show: Callable[[list[Block]], None]) -> dict[str, Result]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "drifter.yaml").write_text(dump(_CONFIG), encoding="utf-8")
        project = load(folder)
        show([Line("1. Record a scripted agent against a real MCP server", strong=True)])
        agent = project.agent("reads_schemas")
        recorded = Recorder(project, project.task(None), agent, [project.launch(None)], Consent(project)).record(1, 60)
        show([Line(f"{recorded.takes[0].calls} calls saved in {recorded.fixture}. The server is not started again.")])
        results = {}
        for name, scene in _SCENES.items():
            options = Options(operators=["parameter_rename"], agent=project.agent(name))
            results[name] = run_experiment(make_plan(project, options))
            show([Heading(scene), *experiment(results[name])])
    show([Heading('In your own project: drifter init; drifter record "what the agent should do"; drifter run')])
    return results
