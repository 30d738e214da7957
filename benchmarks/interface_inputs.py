"""Generated inputs for the interface matrix. Each text has SIGNAL in its middle, which must reach the model."""

import json
import random
import string
import time
from collections.abc import Callable

SIGNAL = "ledger checksum mismatch"
SECRET_PREFIX = "Zq8Lx"  # starts every generated secret

_generator = random.Random(19)
_WORDS = ["".join(_generator.choices(string.ascii_lowercase, k=_generator.randint(3, 9))) for _ in range(3000)]


def generate_words(word_count: int, separator: str = " ") -> str:
    return separator.join(_generator.choices(_WORDS, k=word_count))


def join_records(create_record: Callable[[int], str], byte_count: int, signal_record: str) -> str:
    records, total_bytes = [], 0
    while total_bytes < byte_count:
        records.append(create_record(len(records)))
        total_bytes += len(records[-1])
    records.insert(len(records) // 2, signal_record)
    return "".join(records)


def generate_build_log(byte_count: int) -> str:
    templates = (
        "[{index:5}] \x1b[32mBuilding\x1b[0m CXX object src/{path}.cc.o\n",
        "tests/{path}.py::test_{name} PASSED [{percent:3}%]\n",
        "12:{percent:02}:07.{index} INFO  [pool-{percent}] c.e.{name}: {words}\n",
        "src/{path}.cc:{percent}:9: warning: unused variable '{name}' [-Wunused-variable]\n",
        "Downloading https://mirror.example.com/{path}-1.{percent}.tar.gz ({index} kB)\n",
    )

    def create_line(index: int) -> str:
        (template,) = _generator.choices(templates, weights=(8, 8, 8, 1, 2))
        names = {"path": generate_words(2, "/"), "name": generate_words(2, "_"), "words": generate_words(6)}
        return template.format(index=index, percent=index % 60, **names)

    return join_records(create_line, byte_count, f"src/ledger.cc:88:3: error: {SIGNAL}\n")


def generate_json(byte_count: int) -> str:
    def create_item(index: int, **status: str) -> str:
        metadata = {"name": generate_words(2, "-"), "uid": f"{_generator.getrandbits(64):x}", "generation": index}
        ports = [{"containerPort": 8000 + index % 99, "protocol": "TCP"}]
        item = {"metadata": metadata, "spec": {"image": generate_words(2, "/"), "ports": ports}}
        return json.dumps(item | {"status": status or {"phase": "Running"}}, indent=2) + ",\n"

    items = join_records(create_item, byte_count, create_item(0, phase="Failed", error=f"fatal error: {SIGNAL}"))
    return f'{{"items": [\n{items}{{}}]}}\n'


def generate_source(byte_count: int) -> str:
    def create_function(_: int) -> str:
        name, argument, callee = (generate_words(2, "_") for _ in range(3))
        return f'def {name}({argument}):\n    """{generate_words(8)}."""\n    return {callee}({argument}, 1)\n\n\n'

    return join_records(create_function, byte_count, "")


def generate_diff(byte_count: int) -> str:
    def create_file_diff(path: str) -> str:
        body = "".join(f"{_generator.choice('  +-')}{line}\n" for line in generate_source(8000).splitlines())
        return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1,200 +1,200 @@\n{body}"

    return join_records(
        lambda _: create_file_diff(generate_words(2, "/") + ".py"), byte_count, create_file_diff(SIGNAL)
    )


def generate_secrets(byte_count: int) -> str:
    templates = (
        "export {upper}_API_KEY={secret}\n",
        "{name}:\n  user: {name}\n  password: {secret}\n",
        '{{"service": "{name}", "client_secret": "{secret}"}}\n',
        "DATABASE_URL=postgres://{name}:{secret}@db.example.com/{name}\n",
        "curl -H 'Authorization: Bearer {secret}' https://api.example.com/{name}\n",
    )

    def create_line(_: int) -> str:
        secret = SECRET_PREFIX + "".join(_generator.choices(string.ascii_letters + string.digits, k=24))
        name = generate_words(1)
        return _generator.choice(templates).format(name=name, upper=name.upper(), secret=secret)

    return join_records(create_line, byte_count, f"fatal error: {SIGNAL}\n")


def generate_question(character_count: int) -> str:
    """Return one line with quotes and operators, which only automatic quoting keeps literal."""
    phrases = ("isn't", "$HOME", "(really)", "a|b", '"this"', "*.log", "x;y", "&", "50%", "why?")
    return (
        "why is "
        + join_records(
            lambda _: f"{generate_words(3)} {_generator.choice(phrases)} ", character_count, f"{SIGNAL} "
        ).removesuffix(" ")
        + " so?"
    )


def generate_history_file(line_count: int) -> str:
    programs = ("git checkout", "kubectl logs", "rg", "cd", "ssh", "nvim", "make")
    lines = [f"{_generator.choice(programs)} {generate_words(2, '/')}\n" for _ in range(line_count)]
    lines.insert(line_count // 2, f"git commit -m '{SIGNAL}'\n")
    return "".join(lines)


def generate_usage_log(request_count: int) -> str:
    """Return usage.jsonl with two lines for each request, spread over the last 25 days."""
    lines = []
    for index in range(request_count):
        timestamp = int(time.time() - 25 * 86400 * (1 - index / request_count))
        provider, model = _generator.choice((("openai", "gpt-4o-mini"), ("anthropic", "claude-sonnet-4-5")))
        record = {"version": 1, "id": f"{index:012x}", "time": timestamp, "provider": provider, "model": model}
        record |= {"date": time.strftime("%Y-%m-%d", time.localtime(timestamp)), "failed": False, "metered": True}
        record |= {"inputTokens": _generator.randint(200, 30_000), "outputTokens": _generator.randint(10, 900)}
        record |= dict.fromkeys(("cachedInputTokens", "cacheWriteTokens", "reasoningTokens", "webSearches"), 0)
        lines += [json.dumps(record | {"pending": is_pending}) + "\n" for is_pending in (True, False)]
    return "".join(lines)
