"""Fake secrets in common formats, built at run time so that secret scanners find none in the repository."""

import random
import string

from q.core.text import MASK

_random = random.Random(7)
_ALPHANUMERIC = string.ascii_letters + string.digits


def generate_random_text(length, alphabet=_ALPHANUMERIC):
    return "".join(_random.choices(alphabet, k=length))


def _generate_hex(length):
    return generate_random_text(length, "0123456789abcdef")


_LABEL = "-----{} OPENSSH PRIVATE KEY-----"

# Recognised by format, as (prefix, secret part).
TOKENS = [
    ("sk-proj-", generate_random_text(156)),
    ("sk-", generate_random_text(48)),
    ("sk-ant-api03-", generate_random_text(95)),
    ("sk-or-v1-", _generate_hex(64)),
    ("ghp_", generate_random_text(36)),
    ("gho_", generate_random_text(36)),
    ("github_pat_", f"{generate_random_text(22)}_{generate_random_text(59)}"),
    ("glpat-", generate_random_text(20)),
    ("xoxb-", f"{generate_random_text(12, string.digits)}-{generate_random_text(24)}"),
    ("AKIA", generate_random_text(16, string.ascii_uppercase + "234567")),
    ("AIza", generate_random_text(35)),
    ("ya29.", generate_random_text(80)),
    ("sk_live_", generate_random_text(24)),
    ("whsec_", generate_random_text(32)),
    ("npm_", generate_random_text(36)),
    ("pypi-Ag", generate_random_text(80)),
    ("hf_", generate_random_text(34, string.ascii_letters)),
    ("gsk_", generate_random_text(52)),
    ("dop_v1_", _generate_hex(64)),
    ("shpat_", _generate_hex(32)),
    ("hvs.", generate_random_text(40)),
    ("SG.", f"{generate_random_text(22)}.{generate_random_text(43)}"),
    ("eyJ", f"{generate_random_text(33)}.eyJ{generate_random_text(60)}.{generate_random_text(43)}"),
]
# Recognised by context, as (template, secret).
PLACED = [
    ("postgres://app:{}@db.example.com/app", generate_random_text(14)),
    ("Authorization: Bearer {}", generate_random_text(30)),
    ("Authorization: Basic {}", generate_random_text(28)),
    ("aws_secret_access_key = {}", generate_random_text(40, _ALPHANUMERIC + "/+")),
    ("DB_PASSWORD={}", generate_random_text(12)),
    ('{{"client_secret": "{}"}}', generate_random_text(20)),
    ("mysql -u root -p{} app", generate_random_text(12)),
    ("AccountName=a;AccountKey={}==;EndpointSuffix=b", generate_random_text(86)),
    ("https://hooks.slack.com/services/T0/B0/{}", generate_random_text(24)),
    (f"{_LABEL.format('BEGIN')}\n{{}}\n{_LABEL.format('END')}", "\n".join(generate_random_text(70) for _ in range(5))),
]
# Recognised only as the values of environment variables.
VARIABLES = {
    "DEPLOY_TOKEN": generate_random_text(24),
    "PGPASSWORD": f'{generate_random_text(9)}/"&+ {generate_random_text(9)}',
    "SERVICE_API_KEY_2": _generate_hex(32),
}

PLANTED = [
    *(prefix + secret for prefix, secret in TOKENS),
    *(template.format(secret) for template, secret in PLACED),
    *VARIABLES.values(),
]
SECRETS = [*(secret for _, secret in (*TOKENS, *PLACED)), *VARIABLES.values()]
ORDINARY = [
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "id 123e4567-e89b-12d3-a456-426614174000",
    "/usr/lib/x86_64-linux-gnu/libssl.so.3",
    "password = os.environ.get(name)",
]


def find_leaks(text, secrets=SECRETS, run=8):
    """Return the `secrets` of which `run` consecutive characters occur in `text`."""
    text = text.replace(MASK, " ")
    return [
        secret
        for secret in secrets
        if any(secret[offset : offset + run] in text for offset in range(len(secret) - run + 1))
    ]
