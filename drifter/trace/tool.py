"""One tool of a manifest."""

from drifter.base.values import Json, part
from drifter.schema.keywords import input_schema
from drifter.schema.parameters import Parameter


class Tool(Json):
    """A tool exactly as its server listed it, with readers for the parts that Drifter understands.

    It stays a dict so that nothing is lost when it is served again. A part of the wrong kind reads as absent.
    """

    @property
    def name(self) -> str:
        return str(self["name"])

    @property
    def description(self) -> str:
        text = self.get("description")
        return text if isinstance(text, str) else ""

    @property
    def annotations(self) -> Json:
        return part(self, "annotations")

    @property
    def input_schema(self) -> Json:
        return input_schema(self)

    @property
    def output_schema(self) -> Json:
        return part(self, "outputSchema")

    def parameters(self) -> list[Parameter]:
        """At every depth, the top level first."""
        return list(Parameter.of(self.input_schema).descendants())
