"""`drifter record`: running an agent against the live servers, within what the user allows, and keeping what it saw."""
