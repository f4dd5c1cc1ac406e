"""One small change to a manifest."""

from typing import Any, Literal

from msgspec import Struct

from drifter.base.errors import UsageError, suggest

Severity = Literal["breaking", "risky", "safe"]
Kind = Literal[
    "tool_added",  # value: the tool
    "tool_removed",
    "tool_renamed",
    "tool_merged",  # value: {the parameter that picks the action: this tool's action}
    "description_changed",  # value: the text
    "annotation_changed",  # value: the annotations
    "output_changed",  # value: the output schema
    "parameter_added",  # value: its schema
    "required_added",  # value: its schema, if it is new
    "parameter_removed",
    "parameter_renamed",
    "parameter_moved",  # value: the steps of its new path
    "narrowed",  # value: keywords to add to its schema
    "widened",
    "default_changed",  # value: the default
    "unit_changed",
    "schema_changed",  # in a way that is not understood
    "result_renamed",
    "tool_fault",  # value: error, rate_limit or delay
    "instructions_changed",  # of no tool. value: the text
    "result_changed",  # what a new server was seen to return
    "refused",  # by a client or a model's API
]


class Change(Struct):
    """`tool` and the steps `at` are under their old names, so that any subset of a patch's changes is a patch."""

    kind: Kind
    tool: str
    path: str | None = None
    to: str | None = None
    severity: Severity = "breaking"
    detail: str = ""
    at: tuple[str, ...] = ()
    value: Any = None
    imitates: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in _SENTENCES:
            raise UsageError(
                f"An operator made a change of the unknown kind `{self.kind}`. {suggest(self.kind, _SENTENCES)}"
            )
        self.at = self.at or (tuple(self.path.split(".")) if self.path else ())
        self.path = ".".join(self.at) or None

    @property
    def id(self) -> str:
        return f"{self.kind} {self.tool} {self.path or ''}".rstrip()

    @property
    def subject(self) -> str:
        if not self.tool:
            return "the list of tools"
        return f"`{self.path}` of `{self.tool}`" if self.path else f"`{self.tool}`"

    def __str__(self) -> str:
        sentence = _SENTENCES[self.kind].format(subject=self.subject, to=f"`{self.to}`")
        return f"{sentence} ({self.detail})" if self.detail else sentence


_SENTENCES: dict[Kind, str] = {
    "tool_added": "{subject} is new",
    "tool_removed": "{subject} is gone",
    "tool_renamed": "{subject} is now {to}",
    "tool_merged": "{subject} is now part of {to}",
    "description_changed": "{subject} has a new description",
    "annotation_changed": "{subject} has new annotations",
    "output_changed": "{subject} has a new output schema",
    "parameter_added": "{subject} is new and optional",
    "required_added": "{subject} is now required",
    "parameter_removed": "{subject} is gone",
    "parameter_renamed": "{subject} is now {to}",
    "parameter_moved": "{subject} is now {to}",
    "narrowed": "{subject} accepts less",
    "widened": "{subject} accepts more",
    "default_changed": "{subject} has a new default",
    "unit_changed": "{subject} has another unit",
    "schema_changed": "the schema of {subject} has changed in a way that Drifter does not understand",
    "result_renamed": "the result key {subject} is now {to}",
    "tool_fault": "{subject} fails once",
    "instructions_changed": "the server has new instructions",
    "result_changed": "{subject} returns something else",
    "refused": "{subject} will be refused",
}
