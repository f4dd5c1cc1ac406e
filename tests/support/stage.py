"""Replay in memory, from recordings written out as lists."""

import json

from drifter.classify.risk import Classifier
from drifter.corpus.shape import Shaper, declared_names
from drifter.corpus.tokens import Key
from drifter.mutate.patch import Patch
from drifter.privacy.redactor import Redactor
from drifter.replay.gather import Gathered
from drifter.replay.library import Library, Overrides
from drifter.replay.replayer import Replayer
from drifter.trace.model import Call, Manifest, Recording, text_result
from drifter.trace.normalise import Scrubber

SHAPER = Shaper(Key(b"test"), Scrubber("/work/space", Redactor()))


def called(address, arguments, reply="ok", **more):
    """`address` is a tool, or server/tool."""
    server, _, name = address.rpartition("/")
    result = text_result(reply if isinstance(reply, str) else json.dumps(reply), error=more.get("outcome") == "error")
    return Call(
        name, SHAPER.scrubber.scrub_request(arguments), SHAPER.scrubber.scrub(result), server=server or "s", **more
    )


def library(
    *recordings,
    tools=None,
    shapes=False,
    ignored=None,
    store="fixture",
    roles=None,
    time=None,
    world="",
    prompt="",
    answers=(),
    classifier=None,
):
    """The newest comes first. Without `tools`, the manifest declares whatever the calls use."""
    declared = {}
    for call in (call for calls in recordings for call in calls):
        declared.setdefault(call.server, {}).setdefault(call.name, {}).update({name: {} for name in call.arguments})
    manifests = {
        server: Manifest(
            tools=tools or [{"name": n, "inputSchema": {"type": "object", "properties": p}} for n, p in found.items()]
        )
        for server, found in declared.items()
    }
    if shapes:
        recordings = [
            [SHAPER.call(call, declared_names(manifests[call.server])) for call in calls] for calls in recordings
        ]
    made = [Recording(list(calls), "corpus" if shapes else store, time=time, world=world) for calls in recordings]
    for recording, answer in zip(made, answers, strict=False):
        recording.answer = answer
    gathered = Gathered(manifests, prompts=[prompt])
    if shapes:
        gathered.sessions = made
    elif store == "authored":
        gathered.authored = made[0]
    else:
        gathered.fixtures = [made]
    return Library(gathered, SHAPER, Overrides(classifier or Classifier(), {"s": ignored or {}}, {"s": roles or {}}))


class Session:
    def __init__(self, *recordings, changes=(), **options):
        found = library(*recordings, **options)
        self.replayer = Replayer(found, {"s": Patch(found.manifests["s"].tools, list(changes))} if changes else {})

    def __call__(self, address, **arguments):
        """The reply's text, or None if there was no answer."""
        server, _, name = address.rpartition("/")
        self.answer = self.replayer.call(server or "s", name, arguments)
        self.step = self.answer.step
        return self.answer.result["content"][0]["text"] if self.step.answered else None
