"""Every published figure. Installs the peers first, on this same Python, since builds differ in speed."""

import subprocess
import sys

from common import PEERS, ROOT, peer

VERSIONS = {
    "mcp-rec": "0.1.1",
    "mcp-cassette": "0.4.0",
    "mcp-drifter": "0.1.0",
    "dedrift": "0.5.*",
    "ccdrift": "0.30.*",
    "detect-secrets": "1.5.0",
}
# Each name, with the command lines that it stands for.
SCRIPTS = {
    "field": [
        ["field/score.py", "--command", command, *sandbox]
        for sandbox in (["--sandbox"], [])
        for command in ("test", "run")
    ],
    "differential": [["differential.py", "--cassette", peer("mcp-cassette")]],
}
for name in ("calibration", "verdict", "proxy", "replay", "upgrades", "privacy", "watch", "history", "commands"):
    SCRIPTS[name] = [[f"{name}.py"]]

for name, version in VERSIONS.items():
    if not (PEERS / name).exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS / name], check=True)
        subprocess.run([peer(name, "pip"), "install", "--quiet", f"{name}=={version}"], check=True)

for name in sys.argv[1:] or SCRIPTS:
    print(f"## {name}\n", flush=True)
    for script, *options in SCRIPTS[name]:
        command = [sys.executable, ROOT / "benchmarks" / script, *options]
        subprocess.run([ROOT / "tests/support/offline", f"PEERS={PEERS}", *command], check=True)
