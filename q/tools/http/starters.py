"""The tools that `q tools init` adds."""

from __future__ import annotations

from urllib.parse import urlsplit

from q.core.environment import Environment
from q.core.errors import NetworkError
from q.net import address_guard
from q.net.routes import is_http_url
from q.tools.http.entry import ToolEntry, normalize_entry
from q.tools.http.inputs import derive_input_specs
from q.tools.http.npm_config import find_npm_registry
from q.tools.http.patterns import parse_pattern

_DNS_TIMEOUT_SECONDS = 3
_PACKAGE_NAME = r"\s+(?<pkg>(?:@[\w.~-]+/)?\w[\w.~-]*?)[\s.!?]*$"

STARTERS: dict[str, ToolEntry] = {
    "web_fetch": {"description": "Fetch a URL and read its text", "url": "{{input.url}}"},
    "npm": {
        "description": "The latest version and details of an npm package",
        "url": "/{{input.pkg}}/latest",
        "match": [rf"/^npm\s+package{_PACKAGE_NAME}/", rf"/^latest\s+version\s+of{_PACKAGE_NAME}/"],
        "answer": "{{input.pkg}} {{reply.version}}\n{{reply.description?}}",
    },
    "github": {
        "description": "Details of a GitHub repository: stars, open issues, default branch",
        "url": "https://api.github.com/repos/{{input.owner}}/{{input.repo}}",
        "auth": {"type": "bearer", "envVar": "GITHUB_TOKEN"},
        "match": ["github repo {owner}/{repo}", "repo info for {owner}/{repo}"],
        "answer": "{{reply.full_name}}: {{reply.stargazers_count}} stars, {{reply.forks_count}} forks, "
        "last pushed {{reply.pushed_at}}\n{{reply.description?}}",
    },
    "vercel": {
        "description": "The latest deployments of a Vercel app",
        "url": "https://api.vercel.com/v6/deployments?limit=5&app={{input.app}}",
        "query": {"teamId": "{{env.VERCEL_TEAM_ID?}}"},
        "auth": {"type": "bearer", "envVar": "VERCEL_TOKEN"},
        "match": ["vercel deployments for {app}", "vercel deploy status for {app}"],
    },
    "sentry": {
        "description": "The 5 most recently seen unresolved issues of a Sentry project",
        "url": "https://sentry.io/api/0/organizations/{{input.org}}/issues/",
        # The default of 100 issues, each with an hourly time series, would not fit in a tool's result.
        "query": {
            "project": "-1",
            "query": "is:unresolved project:{{input.project}}",
            "limit": "5",
            "groupStatsPeriod": "",
        },
        "auth": {"type": "bearer", "envVar": "SENTRY_AUTH_TOKEN"},
        "match": ["sentry issues for {org}/{project}"],
    },
    "stripe": {
        "description": "The balance of the Stripe account",
        "url": "https://api.stripe.com/v1/balance",
        "auth": {"type": "bearer", "envVar": "STRIPE_SECRET_KEY"},
        "match": ["stripe balance"],
    },
    "openweather": {
        "description": "The current weather in a city",
        "url": "https://api.openweathermap.org/data/2.5/weather"
        "?units=metric&q={{input.city}}&appid={{env.OPENWEATHER_API_KEY}}",
        "match": ["weather in {city}", "weather for {city}"],
        "answer": "{{reply.name}}: {{reply.main.temp}} °C, {{reply.weather.0.description}}",
    },
}


def create_starter_entry(name: str, env: Environment, url: str = "") -> ToolEntry:
    """Return the entry of the starter `name`. A non-empty `url` replaces its URL."""
    entry = {"name": name, **STARTERS[name]}
    entry["match"] = [parse_pattern(pattern) for pattern in entry.get("match", ())]
    if name == "npm" and not url:
        if not is_http_url(registry_url := find_npm_registry(env)):
            registry_url = "{{env.npm_config_registry}}"
        entry["url"] = registry_url.rstrip("/") + entry["url"]
        entry["allowPrivateNetwork"] = not _has_public_address(registry_url)
    entry = normalize_entry(entry | {"url": url or entry["url"]})
    return normalize_entry(entry | {"input": derive_input_specs(entry) or None})


def _has_public_address(url: str) -> bool:
    """Return False also if the host does not resolve, since it may be reachable only through a VPN or a proxy."""
    if not is_http_url(url):
        return False
    try:
        address_guard.resolve_public_address(urlsplit(url).hostname or "", _DNS_TIMEOUT_SECONDS)
    except NetworkError:
        return False
    return True
