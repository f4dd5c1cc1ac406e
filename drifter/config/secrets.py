"""The secrets that a project's servers are given, so that they can be found wherever they turn up."""

import os

import msgspec

from drifter.base.errors import UsageError
from drifter.config.launch import Launch, launch_of
from drifter.config.project import Project
from drifter.privacy.known import secrets_given
from drifter.privacy.redactor import Redactor
from drifter.trace.normalise import Scrubber


def scrubber_of(project: Project, also: Launch | None = None) -> Scrubber:
    """It knows the secrets that the config's servers are given, and those of one more."""
    secrets = secrets_given(os.environ)
    if also:
        secrets |= secrets_given(also.settings, also.command)
    for server in project.config.servers:
        try:
            launch = launch_of(msgspec.to_builtins(server), project.folders.root)
            secrets |= secrets_given(launch.settings, launch.command)
        except UsageError:  # a variable that is not set holds no secret, and replay does not need it
            secrets |= secrets_given({name: value or "" for name, value in (server.env | server.headers).items()})
    return Scrubber(str(project.folders.root), Redactor(secrets, project.rules))
