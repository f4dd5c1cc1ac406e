"""Texts with a secret planted in them, across syntaxes, labels and encodings."""

import base64
import json
import string
from urllib.parse import quote

LABELS = [
    *("password", "DB_PASSWORD", "adminPasswd", "client_secret", "SECRET_KEY_PROD", "apiKey", "x-api-key"),
    *("access_token", "GITHUB_TOKEN", "passphrase", "private_key", "Passwords"),
]
SYNTAXES = {
    "JSON": '{"user": "ada", "$label": "$value"}',
    "JSON in JSON": '{"body": "{\\"$label\\": \\"$value\\"}"}',
    "name and value": '[{"name": "$label", "value": "$value"}]',
    "columns and rows": '{"columns": ["id", "$label"], "rows": [[1, "$value"]]}',
    "YAML": "service:\n  $label: $value\n  port: 80",
    "TOML": '[service]\n$label = "$value"',
    "env": "REGION=eu\n$label=$value",
    "shell": "export $label='$value'",
    "Dockerfile": "FROM scratch\nENV $label $value",
    "Python": 'client = connect(host="db", $label="$value")',
    "JavaScript": "const settings = { $label: '$value', retries: 3 };",
    "XML": "<settings><$label>$value</$label></settings>",
    "CSV": "id,$label,city\n1,$value,Oslo",
    "Markdown": "| user | $label |\n|---|---|\n| ada | $value |",
    "SQL": "INSERT INTO users (id, $label) VALUES (1, '$value');",
    "flag": "deploy --$label $value --force",
    "URL": "https://api.example/v1?page=2&$label=$value",
    "form": '- textbox "$label" [ref=e4]: $value',
    "sentence": "The $label is $value.",
}
ENCODINGS = {
    "plain": str,
    "percent": lambda text: quote(text, safe=""),
    "JSON escapes": lambda text: json.dumps(text)[1:-1],
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "base64 with a user": lambda text: base64.b64encode(f"ada:{text}".encode()).decode(),
    "hex": lambda text: text.encode().hex(),
}


def secret(rng):
    letters = rng.choices(string.ascii_letters + string.digits, k=rng.randint(8, 30))
    return "".join([rng.choice(string.ascii_letters), rng.choice(string.digits), *letters])


def samples(rng):
    """Each syntax with each label: its name, the text and the secret."""
    for syntax in SYNTAXES:
        for label in LABELS:
            value = secret(rng)
            yield syntax, string.Template(SYNTAXES[syntax]).substitute(label=label, value=value), value
