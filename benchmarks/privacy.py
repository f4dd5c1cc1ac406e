"""What redaction finds, what it takes that is harmless, and how its time grows, beside detect-secrets."""

import json
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from random import Random

from common import ROOT, peer, scratch, table

from drifter.base import yamlfile
from drifter.base.values import leaves
from drifter.privacy.redactor import Redactor

sys.path.insert(0, str(ROOT / "tests"))
from support.planting import samples, secret

PACKAGES = ("httpx2", "mcp", "rich", "jinja2", "uvicorn", "openpyxl")


def ours(texts):
    """For each text, the numbers of the lines that change."""
    redactor = Redactor()
    pairs = ((text.split("\n"), set(redactor.text(text).split("\n"))) for text in texts)
    return [{number for number, line in enumerate(before, 1) if line not in after} for before, after in pairs]


def theirs(texts):
    with scratch() as folder:
        for number, text in enumerate(texts):
            (folder / f"{number}.txt").write_text(text)
        scan = [peer("detect-secrets"), "scan", "--all-files", "--no-verify"]
        results = json.loads(subprocess.run(scan, cwd=folder, capture_output=True, check=True).stdout)["results"]
    return [{one["line_number"] for one in results.get(f"{number}.txt", [])} for number in range(len(texts))]


def real_results():
    """What the real servers returned, as fixtures/ holds it. The field tasks' worlds have no secret."""
    documents = [yamlfile.read(path)[0] for path in sorted((ROOT / "fixtures").rglob("*.yaml"))]
    return list({value for _, value in leaves(documents) if isinstance(value, str) and len(value) > 20})


def accuracy():
    planted = [text for _, text, _ in samples(Random(100))]
    installed = Path(sysconfig.get_path("purelib"))
    source = [path.read_text() for name in PACKAGES for path in sorted((installed / name).rglob("*.py"))]
    rows = []
    for name, scanner in (("drifter", ours), ("detect-secrets", theirs)):
        row, started = [name, f"{sum(map(bool, scanner(planted))) / len(planted):.0%}"], time.perf_counter()
        for texts in (source, real_results()):
            row.append(f"{sum(map(len, scanner(texts)))} of {sum(text.count(chr(10)) + 1 for text in texts):,}")
        rows.append([*row, time.perf_counter() - started])
    headers = ["", f"found of {len(planted)} planted", "lines of source hit", "lines of results hit", "seconds"]
    table(headers, rows)


def growth():
    rng, seconds = Random(0), []
    for megabytes in (5, 50):
        rows = [
            {"id": n, "note": "left at the side door " * 6, "password": secret(rng)} for n in range(megabytes * 5300)
        ]
        result = {"content": [{"type": "text", "text": json.dumps(rows)}]}
        started = time.perf_counter()
        Redactor().having_read(result).value(result)
        seconds.append(time.perf_counter() - started)
    table(["a secret in every row", "5 MB", "50 MB", "ratio"], [["seconds", *seconds, seconds[1] / seconds[0]]])


if __name__ == "__main__":
    growth()
    accuracy()
