"""The usage log's format, its prices and its totals."""

import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot

from q.core.environment import Environment
from q.models.catalog import PROVIDERS
from q.output.usage_table import format_usage_report
from q.usage.counts import UsageCounts
from q.usage.log import append_record, get_log_path, read_records
from q.usage.pricing import estimate_cost
from q.usage.report import UsageReport

SAMPLE_PATH = Path(__file__).parent / "samples/usage-1.jsonl"
TIMESTAMP = 1_799_409_600
COUNTS = UsageCounts(1000, 1000)


@pytest.fixture
def sample_env(tmp_path):
    env = Environment({"HOME": str(tmp_path)}, "/", 0)
    Path(env.state_directory).mkdir(parents=True)
    shutil.copy(SAMPLE_PATH, get_log_path(env))
    return env


def test_version_1_is_read_and_written_unchanged(sample_env):
    records, log_path = list(read_records(sample_env)), Path(get_log_path(sample_env))
    log_path.unlink()
    for record in records:
        append_record(sample_env, record)
    assert log_path.read_bytes().splitlines() == SAMPLE_PATH.read_bytes().splitlines()[1:]


def test_report_sums_known_costs_and_counts_unknown_ones(sample_env):
    """gpt-4o-mini costs $0.15 for a million input tokens, $0.075 if cached, and $0.60 for a million output tokens."""
    report = UsageReport(read_records(sample_env)).to_json()
    assert [(day["requests"], day["costUsd"]) for day in report.pop("byDay")] == [(1, 0.18), (2, 0.06), (1, None)]
    assert [(row["model"], row["costUsd"]) for row in report.pop("byModel")] == [("gpt-4o-mini", 0.24), ("qwen3", None)]
    assert report == {
        "requests": 4,
        "failedRequests": 1,
        "inputTokens": 1_200_500,
        "outputTokens": 150_050,
        "cachedInputTokens": 400_000,
        "cacheWriteTokens": 0,
        "reasoningTokens": 20_000,
        "webSearches": 0,
        "costUsd": 0.24,
        "unpricedRequests": 1,
    }
    assert UsageReport(read_records(sample_env), "2027-01-08").to_json()["costUsd"] is None


def test_chart_appears_only_if_terminal_has_room(sample_env):
    records = list(read_records(sample_env))
    assert "$0.2400 + unknown" in (text := format_usage_report(UsageReport(records), None))
    assert format_usage_report(UsageReport(records), 40) == text
    day_lines = format_usage_report(UsageReport(records[:3]), 120).splitlines()[1:3]
    assert [line.count("█") for line in day_lines] == [24, 8]


def test_unreadable_lines_are_skipped_and_next_record_survives(sample_env):
    line = SAMPLE_PATH.read_bytes().splitlines()[1]
    invalid_lines = [b"\xff\0", b"[]", line.replace(b'"version":1', b'"version":2'), line.replace(b":20000", b":-1")]
    first_record = next(read_records(sample_env))
    Path(get_log_path(sample_env)).write_bytes(b"\n".join([*invalid_lines, line[:50]]))
    append_record(sample_env, first_record)
    assert list(read_records(sample_env)) == [*[None] * 5, first_record]


def test_concurrent_writers_lose_no_record(sample_env):
    script = (
        "from q.usage.log import *; import sys; env = Environment({'HOME': sys.argv[1]}, '/', 0)\n"
        "for _ in range(2000): append_record(env, UsageRecord('a', 1, '2027-01-09', 'p', 'm', UsageCounts(1, 2)))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, sample_env.home_directory]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    report = UsageReport(read_records(sample_env), "2027-01-09")
    assert (report.overall_total.request_count, report.skipped_count) == (8000, 0)


@pytest.mark.parametrize("provider", [name for name, provider in PROVIDERS.items() if provider.models])
def test_default_models_have_prices(provider):
    cost = estimate_cost(provider, PROVIDERS[provider].models[0], COUNTS, TIMESTAMP)
    assert cost is None if provider == "nvidia" else cost > 0


@pytest.mark.parametrize(
    ("provider", "model", "expected"),
    [
        ("local", "openai/gpt-4o-mini", 0.00075),
        ("local", "gpt-oss-20b", None),
        ("ollama", "gpt-4o-mini", None),
        ("openai", "no-such-model", None),
    ],
)
def test_price_is_known_only_for_hosted_models(provider, model, expected):
    assert estimate_cost(provider, model, COUNTS, TIMESTAMP) == expected


def test_searches_are_priced_and_inconsistent_counts_are_clamped():
    costs = [
        estimate_cost("openai", "gpt-6-luna", counts, TIMESTAMP)
        for counts in (UsageCounts(10, 10, 10, 0, 10), UsageCounts(10, 10, 99, 99, 99, web_searches=1))
    ]
    assert costs[1] - costs[0] == pytest.approx(0.01)


@pytest.mark.parametrize("provider", ["anthropic", "deepseek", "google", "groq", "openai", "perplexity"])
def test_cost_equals_library_cost_for_each_model_tier_and_time(provider):
    models = next(listing.models for listing in get_snapshot().providers if listing.id == provider)
    model_ids = [model.id for model in models if model.is_match(model.id)]
    assert model_ids
    requests = [(1000, TIMESTAMP), (200_000, TIMESTAMP), (200_001, TIMESTAMP + 12 * 3600), (900_000, 1_700_000_000)]
    for model_id in model_ids:
        for input_tokens, timestamp in requests:
            usage = Usage(
                input_tokens=input_tokens,
                output_tokens=700,
                cache_read_tokens=300,
                cache_write_tokens=50,
                output_reasoning_tokens=110,
                web_searches=2,
            )
            request_time = datetime.fromtimestamp(timestamp, UTC)
            expected = calc_price(usage, model_id, provider_id=provider, genai_request_timestamp=request_time)
            cost = estimate_cost(provider, model_id, UsageCounts(input_tokens, 700, 300, 50, 110, 2), timestamp)
            assert cost == pytest.approx(float(expected.total_price), rel=1e-12), (model_id, input_tokens)
