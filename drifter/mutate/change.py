"""One small change to a manifest, with a class for each kind.

A change names its tool, and the steps `at` to a parameter, by their old names. So no change depends on another, and any
subset of a patch's changes is a patch. That is what lets blame take changes away one by one.
"""

from typing import TYPE_CHECKING, Any, ClassVar, Literal, Union

from msgspec import Struct, StructMeta, field, structs

from drifter.base.errors import UsageError, suggest
from drifter.base.text import words
from drifter.base.values import Json

type Severity = Literal["breaking", "risky", "safe"]


def _kind_of(class_name: str) -> str:
    return "_".join(words(class_name))


class _ByKind(StructMeta):
    """`Change("tool_renamed", …)` gives a `ToolRenamed`, as `Path(…)` gives a `PosixPath`."""

    def __call__(cls, *args: Any, **keywords: Any) -> Any:
        if cls is Change:
            return _of_kind(*args, **keywords)
        return super().__call__(*args, **keywords)


class Change(Struct, metaclass=_ByKind, tag=_kind_of, tag_field="kind"):
    SAYS: ClassVar[str]

    tool: str
    at: tuple[str, ...] = ()
    severity: Severity = "breaking"
    detail: str = ""
    path: str | None = None  # the steps as one text
    to: str | None = None  # the new name, in the kinds that give one
    imitates: str | None = None  # the tool that a new one is a look-alike of

    def __post_init__(self) -> None:
        if self.path and not self.at:
            self.at = tuple(self.path.split("."))
        self.path = ".".join(self.at) or None

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def id(self) -> str:
        return f"{self.kind} {self.tool} {self.path or ''}".rstrip()

    @property
    def bears_on(self) -> str:
        """The recorded tool whose calls would feel it."""
        return self.imitates or self.tool

    @property
    def subject(self) -> str:
        if not self.tool:
            return "the list of tools"
        return f"`{self.path}` of `{self.tool}`" if self.path else f"`{self.tool}`"

    def __str__(self) -> str:
        sentence = self.SAYS.format(subject=self.subject, to=f"`{self.to}`")
        return f"{sentence} ({self.detail})" if self.detail else sentence


class _Bare(Change, kw_only=True):
    """Every change has a `value` in its JSON. Other kinds keep something there under a better name."""

    value: None = None


# Whole tools.


class ToolAdded(Change, kw_only=True):
    SAYS = "{subject} is new"
    definition: Json = field(name="value")


class ToolRemoved(_Bare):
    SAYS = "{subject} is gone"


class ToolRenamed(_Bare, kw_only=True):
    SAYS = "{subject} is now {to}"
    to: str


class ToolMerged(Change, kw_only=True):
    SAYS = "{subject} is now part of {to}"
    to: str
    picked_by: Json = field(name="value")  # the argument that picks this tool's action, such as {"action": "get"}


class DescriptionChanged(Change, kw_only=True):
    SAYS = "{subject} has a new description"
    text: Any = field(name="value", default=None)  # whatever the server sent


class AnnotationChanged(Change, kw_only=True):
    SAYS = "{subject} has new annotations"
    annotations: Any = field(name="value", default=None)  # whatever the server sent


class ToolFault(Change, kw_only=True):
    SAYS = "{subject} fails once"
    fault: str = field(name="value")  # one of `lexicon.FAULTS`


# Parameters.


class ParameterAdded(Change, kw_only=True):
    SAYS = "{subject} is new and optional"
    schema: Json | None = field(name="value", default=None)


class RequiredAdded(Change, kw_only=True):
    SAYS = "{subject} is now required"
    schema: Json | None = field(name="value", default=None)  # if the parameter is new as well


class ParameterRemoved(_Bare):
    SAYS = "{subject} is gone"


class ParameterRenamed(_Bare, kw_only=True):
    SAYS = "{subject} is now {to}"
    to: str


class ParameterMoved(Change, kw_only=True):
    SAYS = "{subject} is now {to}"
    destination: tuple[str, ...] = field(name="value")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.destination = tuple(self.destination)
        self.to = ".".join(self.destination)


class Narrowed(Change, kw_only=True):
    SAYS = "{subject} accepts less"
    keywords: Json | None = field(name="value", default=None)  # to add to its schema


class Widened(_Bare):
    SAYS = "{subject} accepts more"


class DefaultChanged(Change, kw_only=True):
    SAYS = "{subject} has a new default"
    default: Any = field(name="value", default=None)


class UnitChanged(_Bare):
    SAYS = "{subject} has another unit"


class SchemaChanged(_Bare):
    SAYS = "the schema of {subject} has changed in a way that Drifter does not understand"


# Results.


class OutputChanged(Change, kw_only=True):
    SAYS = "{subject} has a new output schema"
    schema: Json | None = field(name="value", default=None)


class ResultRenamed(_Bare, kw_only=True):
    SAYS = "the result key {subject} is now {to}"
    to: str


class ResultChanged(_Bare):
    """Seen in what a new server returned, and not in its manifest."""

    SAYS = "{subject} returns something else"


# The server as a whole. These may have "" as their tool.


class InstructionsChanged(Change, kw_only=True):
    SAYS = "the server has new instructions"
    text: str | None = field(name="value", default=None)


class Refused(_Bare):
    """By a client, or by a model's API."""

    SAYS = "{subject} will be refused"


KINDS = {
    _kind_of(kind.__name__): kind for kind in (*Change.__subclasses__(), *_Bare.__subclasses__()) if kind is not _Bare
}

# To read a change back, msgspec needs the union of the kinds.
if TYPE_CHECKING:
    StoredChange = Change
else:
    StoredChange = Union[*KINDS.values()]


def _of_kind(kind: str, tool: str, path: str | None = None, to: str | None = None, **stored: Any) -> Change:
    """The keywords are those of a change's JSON. One that this kind has no use for is left out."""
    if kind not in KINDS:
        raise UsageError(f"An operator made a change of the unknown kind `{kind}`. {suggest(kind, KINDS)}")
    stored |= {"tool": tool, "path": path, "to": to}
    given: Json = {}
    for member in structs.fields(KINDS[kind]):
        if stored.get(member.encode_name) is not None:
            given[member.name] = stored[member.encode_name]
        elif member.required:
            raise UsageError(f"An operator made a `{kind}` change with no `{member.encode_name}`. Give it one.")
    return KINDS[kind](**given)
