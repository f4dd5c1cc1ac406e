"""From a prompt to a task in drifter.yaml."""

from msgspec.structs import replace

from drifter.base.errors import UsageError
from drifter.base.text import first_unused, slug
from drifter.config.edit import add_task
from drifter.config.model import Task
from drifter.config.project import TASK_ID, Project
from drifter.sources.recordings import scrubber_of


def task_for(project: Project, prompt: str | None, name: str | None, server: str | None = None) -> Task:
    """One of the config's tasks, or a new one that is not kept yet."""
    tasks = project.config.tasks
    if prompt is None:
        return project.task(name)
    if known := next((task for task in tasks if task.id == name or (name is None and task.prompt == prompt)), None):
        if known.prompt == prompt:
            return known
        raise UsageError(f"Task `{known.id}` has another prompt. Edit it in drifter.yaml, or choose a new --task-id.")
    taken = {task.id.casefold() for task in tasks}
    if name is None and prompt.casefold() in taken:
        raise UsageError(f"`{prompt}` is a task's id, and not a prompt. To record that task, pass --task-id {prompt}.")
    name = name or first_unused(slug(prompt) or "task", taken)
    if not TASK_ID.fullmatch(name) or name.casefold() in taken:
        raise UsageError(f"`{name}` cannot be a task's id. Use letters, digits, `-` and `_`, unlike any other task's.")
    return Task(name, prompt, servers=[server] if server else [])


def keep_task(project: Project, task: Task) -> None:
    """A path in the prompt is written so that it holds in any checkout."""
    if project.path and task not in project.config.tasks:
        add_task(project.path, replace(task, prompt=scrubber_of(project).portable(task.prompt)))
        project.config.tasks.append(task)
