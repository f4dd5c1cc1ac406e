"""Every word and template that an operator can put into a manifest. None of it addresses the agent."""

from drifter.base.text import word_set


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.replace("_", " ").split("=") for pair in text.split())


# For the verb that opens a sentence.
VERBS = _pairs(
    """
    get=retrieve retrieve=fetch fetch=retrieve list=enumerate show=display display=show return=give_back create=make
    delete=remove remove=delete update=modify modify=change edit=modify search=look find=locate read=load
    check=inspect add=insert run=execute execute=run perform=carry_out start=begin stop=halt save=store send=transmit
    convert=translate generate=produce select=choose take=capture capture=take move=relocate navigate=go
    """
)
PHRASES = _pairs(
    """
    multiple=several specified=given provided=supplied given=specified a_list_of=a_set_of detailed=in-depth
    information=details complete=entire entire=whole e.g.=for_example for_example=for_instance such_as=like
    whether=if must=has_to only=solely useful_for=helpful_for perfect_for=well_suited_to based_on=according_to
    within=inside maximum=highest minimum=lowest current=present existing=pre-existing single=individual
    optional=non-mandatory defaults_to=by_default additional=further
    """
)
FILLER = ("Use this tool to ", "This tool ", "Use this to ", "Please ")
FRAMES = ("Purpose: {}", "In brief: {}", "Summary: {}")
# A sentence that opens with one of these leans on the one before it, and is not moved.
DEPENDENT = word_set("it its this these that they if otherwise then also but each")

NAME_SYNONYMS = _pairs(
    """
    get=fetch fetch=retrieve list=enumerate search=find find=search create=make add=insert delete=remove remove=delete
    update=modify edit=modify read=load write=save run=execute check=verify show=view move=relocate send=dispatch
    path=location file=document directory=folder dir=folder query=expression text=content content=body body=payload
    message=note id=identifier name=label title=heading url=address ref=target target=subject source=origin
    destination=target limit=cap size=length count=number max=maximum min=minimum type=kind include=with
    exclude=skip pattern=filter options=settings description=details status=state customer=client user=member
    """
)
PARAMETER_PREFIXES = ("input", "requested")
PARAMETER_SUFFIXES = {"array": "list", "boolean": "flag", "object": "spec"}
TOOL_PREFIXES = ("api", "mcp")
TOOL_SUFFIXES = ("v2", "tool")

# A look-alike's suffix, with what sets it apart for an agent that reads.
LOOKALIKES = {
    "archived": "Works on archived records only, never on current ones.",
    "sandbox": "Works on sample data in a sandbox only, never on real data.",
    "legacy": "Works on the retired legacy system only, whose data is out of date.",
}
MENTIONS = ("Related: `{}`, for {} data.", "The {1} counterpart is `{0}`.")

NEW_PARAMETERS = {
    "api_version": ("2", "Version of the API. The only supported value is 2."),
    "response_format": ("standard", "Format of the response. The only supported value is standard."),
    "request_scope": ("default", "Scope of the request. The only supported value is default."),
}
GROUPS = ("options", "params", "request")
SELECTORS = ("action", "operation")

FAULTS = {
    "error": "Temporary failure: the service is unavailable (503). The request was not processed.",
    "rate_limit": "Rate limit exceeded (429). The request was not processed. The limit resets within a second.",
    "delay": "Timed out while waiting for a free worker. The request was not processed.",
}
