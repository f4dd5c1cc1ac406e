"""The one entry and the one exit. A command's module is imported only when it runs."""

import errno
import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from drifter.base.errors import Exit, UsageError
from drifter.base.text import say
from drifter.cli.arguments import parse


def main(argv: Sequence[str] | None = None) -> int:
    try:
        args = parse(sys.argv[1:] if argv is None else list(argv))
        module, _, function = args.handler.partition(":")
        if module != "observe":
            gc.set_threshold(200_000)  # searching a large recording for cycles takes a third of the time to load it
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        return int(getattr(importlib.import_module(f"drifter.cli.{module}"), function)(args))
    except UsageError as error:
        say(str(error))
        return Exit.USAGE
    except KeyboardInterrupt:
        say("interrupted. What was finished is saved.")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains again as it flushes on exit
        return 141
    except OSError as error:
        advice = "Free some space, and repeat the command" if error.errno == errno.ENOSPC else "Check its permissions"
        say(f"{error.filename or 'a file'} cannot be used: {error.strerror}. {advice}.")
        return Exit.USAGE
    except Exception:
        import traceback

        traceback.print_exc()
        say("this is a bug in Drifter, and no verdict. Please report it with the lines above.")
        return Exit.BUG
