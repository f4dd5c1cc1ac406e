"""From a prompt to a task in drifter.yaml."""

from msgspec.structs import replace

from drifter.base.errors import UsageError
from drifter.base.files import PROJECT
from drifter.base.text import first_unused
from drifter.config.edit import add_task, id_for
from drifter.config.model import Task
from drifter.config.project import TASK_ID, Project
from drifter.config.secrets import scrubber_of


def tasks_to_record(
    project: Project, prompt: str | None, names: list[str], server: str | None, *, every: bool
) -> list[Task]:
    if every and (prompt or names):
        raise UsageError("--all records every task in the config. Leave out the prompt and --task-id.")
    if prompt and len(names) > 1:
        raise UsageError("A prompt makes one task. Give one --task-id, or none.")
    if every and project.config.tasks:
        return list(project.config.tasks)
    if not names:
        return [task_for(project, prompt, None, server)]
    return [task_for(project, prompt, name, server) for name in dict.fromkeys(names)]


def task_for(project: Project, prompt: str | None, name: str | None, server: str | None = None) -> Task:
    """One of the config's tasks, or a new one that is not kept yet."""
    tasks = project.config.tasks
    if prompt is None:
        return project.task(name)
    # The agent gets the prompt as it was typed. The config and the task's id must not hold its secrets.
    harmless = scrubber_of(project).redactor.request(prompt)
    if known := next(
        (task for task in tasks if task.id == name or (name is None and task.prompt in (prompt, harmless))), None
    ):
        if known.prompt in (prompt, harmless):
            return replace(known, prompt=prompt)
        raise UsageError(f"Task `{known.id}` has another prompt. Edit it in drifter.yaml, or choose a new --task-id.")
    taken = {task.id.casefold() for task in tasks}
    if name is None and prompt.casefold() in taken:
        raise UsageError(f"`{prompt}` is a task's id, and not a prompt. To record that task, pass --task-id {prompt}.")
    name = name or first_unused(id_for(harmless), taken)
    if not TASK_ID.fullmatch(name) or name.casefold() in taken:
        raise UsageError(f"`{name}` cannot be a task's id. Use letters, digits, `-` and `_`, unlike any other task's.")
    return Task(name, prompt, servers=[server] if server else [])


def keep_task(project: Project, task: Task) -> None:
    """A path in the prompt is written so that it holds in any checkout."""
    if project.path and all(known.id != task.id for known in project.config.tasks):
        add_task(project.path, replace(task, prompt=scrubber_of(project).scrub_request(task.prompt)))
        project.config.tasks.append(replace(task, prompt=task.prompt.replace(PROJECT, str(project.folders.root))))
