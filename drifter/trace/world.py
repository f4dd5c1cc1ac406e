"""A recording's `world`: a name for the data that it started from, such as `1a2b3c4d-5e6f7a8b+9c0d1e`.

A sandbox's folder is known by its digest. Any other server's data is known to be the same only on one *occasion*, which
lasts until the command ends or writes to it. That comes after the plus.
"""

import os
from collections.abc import Iterable


def new_occasion() -> str:
    return os.urandom(3).hex()


def named(digests: Iterable[str], occasion: str) -> str:
    return "+".join(filter(None, ["-".join(digests), occasion]))


def has_folders(world: str, digests: Iterable[str]) -> bool:
    folders = world.partition("+")[0].split("-")
    return all(digest in folders for digest in digests)
