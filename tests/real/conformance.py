"""Prints the official conformance suite's outcomes, direct and through Drifter. Usage: conformance.py ERA"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from support.workspace import DRIFTER, HERE, TOOLS, Workspace


def outcomes(url, era, folder):
    suite = TOOLS / f"conformance-{era}/node_modules/.bin/conformance"
    flags = ["--requirements", "2026-07-28"] if era == "modern" else []
    subprocess.run(["node", suite, "server", "--url", url, *flags, "-o", folder], capture_output=True)
    checks = [
        (path.parent.name[:-25], check)
        for path in folder.rglob("checks.json")
        for check in json.loads(path.read_text())
    ]
    return {f"{scenario}/{check['id']}": check["status"] for scenario, check in checks if check["status"] != "INFO"}


with tempfile.TemporaryDirectory() as scratch, Workspace(Path(scratch)) as space:
    direct = space.listening(sys.executable, HERE / "sdk_server.py")
    space.configure(servers=[{"name": "weather", "url": direct}])
    urls = {"direct": direct, "proxied": space.listening(*DRIFTER, "observe", "--listen")}
    print(json.dumps({name: outcomes(url, sys.argv[1], space.home / name) for name, url in urls.items()}))
