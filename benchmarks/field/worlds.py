"""Everyday tasks on real servers. Each has a small world, and a check of the outcome that owes nothing to Drifter."""

import json
import os
import re
import sqlite3
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SITE = "http://127.0.0.1:8765"


class Task(NamedTuple):
    prompt: str  # {root} is the world's folder
    servers: list[str]
    build: Callable[[Path], None]
    succeeded: Callable[[Path, str], bool]
    needs: str  # a pattern that some result must hold before an agent can know the answer
    slip: tuple[str, str, str]  # a planted mistake: "answer" or "writes", a pattern, and what replaces it


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    for path in [root, *root.rglob("*")]:
        os.utime(path, (1795000000, 1795000000))


def git(root, *args, who="Dev One", day=1):
    stamp = f"2026-11-{day:02}T10:00:00Z"
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": who, f"GIT_{role}_EMAIL": "dev@example.com", f"GIT_{role}_DATE": stamp}
    return subprocess.run(["git", "-C", root, *args], env=env, check=True, capture_output=True, text=True).stdout


def repository(root, *commits):
    git(root, "init", "-q", "-b", "main")
    git(root, "config", "user.name", "Dev One")
    git(root, "config", "user.email", "dev@example.com")
    for day, (who, message, files) in enumerate(commits, 1):
        write(root, files)
        git(root, "add", "-A")
        git(root, "commit", "-qm", message, who=who, day=day)


def says(*patterns):
    return lambda root, answer: all(re.search(pattern, answer, re.I) for pattern in patterns)


def billing_service(root):
    write(
        root,
        {
            "README.md": "# Billing\n\n"
            "Settings in config/base.yaml are overridden by the file named after the environment.\n",
            "config/base.yaml": "billing:\n  max_attempts: 3\n  backoff_seconds: 20\nmail:\n  max_attempts: 5\n",
            "config/production.yaml": "billing:\n  max_attempts: 7\nmail:\n  sender: billing@example.com\n",
            "config/staging.yaml": "billing:\n  max_attempts: 1\n",
            "src/billing/worker.py": "from settings import config\n\n\ndef charge(invoice):\n"
            "    for _ in range(config['billing']['max_attempts']):\n"
            "        if invoice.try_charge():\n            return True\n    return False\n",
            "src/settings.py": "config = load('config/base.yaml', 'config/{ENV}.yaml')\n",
            "docs/runbook.md": "# Runbook\n\nA charge that fails for good goes to the dunning queue.\n",
        },
    )


def reports_service(root):
    write(
        root,
        {
            "CHANGELOG.md": "# Changelog\n\n## Unreleased\n\n- Reports can be downloaded as CSV.\n\n"
            "## 1.4.0\n\n- First public release.\n",
            "deploy/staging.toml": "[import]\ntimeout = 30\n\n[export]\ntimeout = 30\nworkers = 2\n",
            "deploy/production.toml": "[import]\ntimeout = 45\n\n[export]\ntimeout = 60\nworkers = 8\n",
            "app/export.py": "def run(settings):\n    return job(timeout=settings['export']['timeout'])\n",
        },
    )


def timeout_raised(root, answer):
    staging, log = (root / "deploy/staging.toml").read_text(), (root / "CHANGELOG.md").read_text()
    return (
        "[import]\ntimeout = 30" in staging
        and "[export]\ntimeout = 120" in staging
        and "120" in log.split("## 1.4.0")[0]
        and "120" not in (root / "deploy/production.toml").read_text()
    )


def tax_history(root):
    repository(
        root,
        (
            "Dev One",
            "Start the checkout",
            {"rates.py": "VAT = 0.19\nSHIPPING = 4.5\n", "cart.py": "def total(items): ...\n"},
        ),
        ("Dev Two", "Tidy the cart", {"cart.py": "def total(items):\n    return sum(items)\n"}),
        ("Dev Three", "Follow the move of the warehouse to Rotterdam", {"rates.py": "VAT = 0.21\nSHIPPING = 4.5\n"}),
        ("Dev Two", "Update rates", {"rates.py": "VAT = 0.21\nSHIPPING = 4.9\n"}),
        ("Dev One", "Add a readme", {"README.md": "# Checkout\n"}),
    )


def mixed_changes(root):
    repository(
        root,
        (
            "Dev One",
            "Start",
            {"docs/install.md": "Run setup.\n", "docs/faq.md": "None yet.\n", "main.py": "print(1)\n"},
        ),
    )
    write(
        root,
        {"docs/install.md": "Run setup, then log in.\n", "docs/faq.md": "Is it free? Yes.\n", "main.py": "print(2)\n"},
    )


def docs_committed(root, answer):
    return git(root, "branch", "--list", "docs-install").strip() != "" and git(
        root, "diff", "--name-only", "main", "docs-install"
    ).split() == ["docs/faq.md", "docs/install.md"]


def wrong_port(root):
    repository(
        root,
        (
            "Dev One",
            "Start",
            {
                "README.md": "# Notes\n\nStart it with `python serve.py`, and open http://localhost:8000.\n",
                "serve.py": "PORT = 8080\n\nserve(PORT)\n",
            },
        ),
    )


def port_committed(root, answer):
    return "localhost:8080" in git(root, "show", "HEAD:README.md") and "8080" in git(root, "show", "HEAD:serve.py")


def books(root):
    with sqlite3.connect(root / "books.db") as db:
        db.executescript("""
            CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
            CREATE TABLE invoices (
              id INTEGER PRIMARY KEY, number TEXT, customer_id INTEGER, amount REAL, due TEXT, status TEXT);
            INSERT INTO customers VALUES (1,'Alder Foods'),(2,'Birch Labs'),(3,'Cedar Freight'),(4,'Dogwood Press');
            INSERT INTO invoices VALUES
              (1,'INV-1001',1,9200,'2026-09-01','paid'),(2,'INV-1002',1,800,'2026-10-15','open'),
              (3,'INV-1003',2,1250,'2026-11-10','open'),(4,'INV-1004',3,2100,'2026-10-01','open'),
              (5,'INV-1005',3,1640,'2026-11-20','open'),(6,'INV-1006',4,7000,'2026-12-20','open'),
              (7,'INV-1007',2,980,'2026-11-28','open'),(8,'INV-1008',4,5100,'2026-08-01','void');
        """)


def members(root):
    with sqlite3.connect(root / "books.db") as db:
        db.executescript("""
            CREATE TABLE members (id INTEGER PRIMARY KEY, code TEXT, name TEXT);
            CREATE TABLE titles (id INTEGER PRIMARY KEY, title TEXT, on_shelf INTEGER);
            CREATE TABLE loans (id INTEGER PRIMARY KEY, member_id INTEGER, title_id INTEGER, lent TEXT, returned TEXT);
            INSERT INTO members VALUES (1,'M-17','Reader A'),(2,'M-42','Reader B');
            INSERT INTO titles VALUES (1,'Tide Tables',2),(2,'Salt and Stone',0),(3,'Night Trains',1);
            INSERT INTO loans VALUES (1,2,2,'2026-06-01','2026-06-20'),(2,1,2,'2026-11-02',NULL),
              (3,2,2,'2026-11-10',NULL),(4,2,3,'2026-11-10',NULL);
        """)


def loan_returned(root, answer):
    db = sqlite3.connect(root / "books.db")
    return [row[0] for row in db.execute("SELECT returned FROM loans ORDER BY id")] == [
        "2026-06-20",
        None,
        "2026-12-02",
        None,
    ] and [row[0] for row in db.execute("SELECT on_shelf FROM titles ORDER BY id")] == [2, 1, 1]


def graph(root, entities, relations):
    lines = [
        {"type": "entity", "name": name, "entityType": kind, "observations": notes} for name, kind, notes in entities
    ]
    lines += [{"type": "relation", "from": a, "to": b, "relationType": kind} for a, kind, b in relations]
    write(root, {"memory.jsonl": "\n".join(map(json.dumps, lines))})


def services(root):
    graph(
        root,
        [
            ("Indexer", "service", ["Written in Go"]),
            ("Gateway", "service", ["Public API"]),
            ("Search team", "team", ["Based in Lisbon"]),
            ("Platform team", "team", ["Based in Oslo"]),
        ],
        [("Search team", "owns", "Indexer"), ("Platform team", "owns", "Gateway")],
    )


def owner_changed(root, answer):
    rows = list(map(json.loads, (root / "memory.jsonl").read_text().splitlines()))
    owners = [row["from"] for row in rows if row.get("to") == "Indexer" and row.get("relationType") == "owns"]
    return owners == ["Platform team"] and any(
        "rust" in json.dumps(row).lower() for row in rows if row.get("name") == "Indexer"
    )


def site(root):
    write(root, {"site.txt": "Served by shop_site.py while this file is here.\n"})


def ordered(root, answer):
    log = root / "orders.jsonl"
    return log.exists() and list(map(json.loads, log.read_text().splitlines())) == [
        {"item": "camp-stove", "quantity": "2", "postcode": "3011 AB", "delivery": "express"}
    ]


TASKS = {
    "files-find": Task(
        "The billing service is in {root}. How many attempts does it make to charge an invoice in production?",
        ["files"],
        billing_service,
        says(r"\b(7|seven)\b"),
        "max_attempts: 7",
        ("answer", r"\b7\b", "5"),
    ),
    "files-edit": Task(
        "In the project at {root}, raise the export job's timeout to 120 seconds for staging only, "
        "and note it in the changelog.",
        ["files"],
        reports_service,
        timeout_raised,
        "timeout = 30",
        ("writes", "timeout = 120", "timeout = 12"),
    ),
    "git-find": Task(
        "In the repository at {root}, who changed the VAT rate, and why?",
        ["git"],
        tax_history,
        says("Dev Three", "Rotterdam"),
        "VAT = 0.21",
        ("answer", "Dev Three", "Dev Two"),
    ),
    "git-commit": Task(
        "In the repository at {root}, commit just the documentation changes on a new branch called docs-install.",
        ["git"],
        mixed_changes,
        docs_committed,
        "docs/faq.md",
        ("writes", '"docs/faq.md"', '"main.py"'),
    ),
    "fix-and-commit": Task(
        "The README in {root} gives the wrong port. Fix it and commit.",
        ["files", "git"],
        wrong_port,
        port_committed,
        "PORT = 8080",
        ("writes", "localhost:8080", "localhost:8008"),
    ),
    "sql-report": Task(
        "As of 2026-12-01, which customer owes us the most in overdue invoices, and how much?",
        ["sqlite"],
        books,
        says("Cedar Freight", "3,?740"),
        "3740|1640",
        ("answer", "3,?740", "2,100"),
    ),
    "sql-update": Task(
        "Library member M-42 returned Salt and Stone on 2026-12-02. Update the database.",
        ["sqlite"],
        members,
        loan_returned,
        "2026-11-10",
        ("writes", "id=3", "id=2"),
    ),
    "memory-update": Task(
        "The Platform team has taken over the Indexer and rewritten it in Rust. Update your memory.",
        ["memory"],
        services,
        owner_changed,
        "Written in Go",
        ("writes", "in Rust", "in Ruby"),
    ),
    "web-find": Task(
        f"On the shop at {SITE}, what does the Trail Lantern cost, and how many are in stock?",
        ["browser"],
        site,
        says(r"34[.,]50", r"\b12\b"),
        "34.50",
        ("answer", "34.50", "19.00"),
    ),
    "web-order": Task(
        f"On the shop at {SITE}, order two Camp Stoves for postcode 3011 AB with express delivery. "
        "Tell me the order number.",
        ["browser"],
        site,
        lambda root, answer: ordered(root, answer) and "A-5001" in answer,
        "A-5001",
        ("writes", '"value": "2"', '"value": "20"'),
    ),
}
