"""Every published figure. Installs the peers first, with the Python 3.12 in $PEER_PYTHON or on the PATH."""

import os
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
SCRIPTS = ("proxy", "replay", "differential", "verdict", "calibration", "upgrades", "privacy", "watch", "history")
SCRIPTS += ("commands",)
DIFFERENTIAL = ["--cassette", peer("mcp-cassette")]

for name, version in VERSIONS.items():
    if not (PEERS / name).exists():
        subprocess.run([os.environ.get("PEER_PYTHON", "python3.12"), "-m", "venv", PEERS / name], check=True)
        subprocess.run([peer(name, "pip"), "install", "--quiet", f"{name}=={version}"], check=True)

for name in sys.argv[1:] or SCRIPTS:
    print(f"## {name}\n", flush=True)
    script = [sys.executable, ROOT / f"benchmarks/{name}.py", *(DIFFERENTIAL if name == "differential" else [])]
    subprocess.run([ROOT / "tests/support/offline", f"PEERS={PEERS}", *script], check=True)
