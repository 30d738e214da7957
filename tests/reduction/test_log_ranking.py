"""Which lines of a log are kept."""

import random
import re

import pytest

from q.reduction.reducer import reduce_string
from q.reduction.severity import FAILURE, SUSPICIOUS, rate_severity

FAILURE_REPORTS = {
    "gcc": "src/io.c:41:9: error: 'fd' undeclared\n   41 |   close(fd);\n      |         ^~\n",
    "python": 'Traceback (most recent call last):\n  File "app.py", line 3, in <module>\n    run()\nKeyError: 7\n',
    "java": 'Exception in thread "main" java.lang.IllegalStateException\n\tat com.shop.Cart.pay(Cart.java:12)\n',
    "go": "--- FAIL: TestSplit (0.00s)\n    split_test.go:14: got 2, want 3\n",
    "jest": "  ● cart › adds items\n\n    Expected: 3\n    Received: 2\n",
    "shell": "run.sh: line 4: 812 Segmentation fault ./server\n",
}


def build_log(line_count):
    return "".join(f"2027-01-01T12:00:00Z worker-{n % 7} GET /items/{n} 200\n" for n in range(line_count))


def build_random_lines(template, line_count):
    generator = random.Random(1)
    return "".join(template.format("".join(generator.choices("ghijkmnopqstuvwxyz", k=20))) for _ in range(line_count))


@pytest.mark.parametrize("toolchain", FAILURE_REPORTS)
@pytest.mark.parametrize("line_count", [1000, 20_000])
def test_failure_in_middle_is_kept_with_its_context(toolchain, line_count):
    report = FAILURE_REPORTS[toolchain]
    assert report in reduce_string(build_log(line_count) + report + build_log(line_count), 2000, str).text


@pytest.mark.parametrize("spacing", [0, 60, 900])
def test_failures_that_differ_in_a_number_all_survive_while_they_fit(spacing):
    failures = [f"ERROR upstream returned {status}\n" for status in (500, 502, 503, 401, 404)]
    failures += [f"FAILED test_case[{number}]\n" for number in range(40)]
    text = reduce_string(build_log(1500) + build_log(spacing).join(failures) + build_log(1500), 8000, str).text
    assert [failure for failure in failures if failure not in text] == []


def test_repeats_are_collapsed_with_exact_count():
    flood = "".join(f"ERROR request {number} timed out\n" for number in range(3000))
    text = reduce_string(build_log(500) + flood + build_log(500), 2000, str).text
    [omitted_count] = re.findall(r"timed out \[\+([\d,]+) similar\]", text)
    assert int(omitted_count.replace(",", "")) + text.count("ERROR request") == 3000


@pytest.mark.parametrize("rare_line", ["error: out of inodes\n", "switching to the read-only replica\n"])
def test_rare_line_outlasts_flood_of_one_error(rare_line):
    flood = "".join(f"{number} request error: timeout\n" for number in range(60_000))
    text = reduce_string(flood + rare_line + flood, 4000, str).text
    assert rare_line in text
    [omitted_count] = re.findall(r"\[\+([\d,]+) or more similar\]", text)
    assert int(omitted_count.replace(",", "")) + text.count("request error") == 120_000


def test_rare_error_outlasts_flood_of_distinct_errors():
    flood = build_random_lines("request {} error: timeout\n", 40_000)
    assert (
        "\nFATAL: disk quota reached\n" in reduce_string(f"{flood}FATAL: disk quota reached\n{flood}", 8000, str).text
    )


@pytest.mark.parametrize("filler", ["\n", " ", "y\n", "12%\r"])
def test_error_is_found_in_text_without_ordinary_lines(filler):
    assert "error: no route" in reduce_string(f"{filler * 400_000}error: no route {filler * 400_000}", 2000, str).text


def test_timestamps_and_progress_are_dropped():
    progress = "".join(f"\rDownloading {number / 20}% [====>   ]" for number in range(2000))
    text = reduce_string(f"{build_log(200)}{progress}\nerror: checksum mismatch\n{build_log(200)}", 3000, str).text
    assert "error: checksum mismatch\n" in text
    assert "12:00:00" not in text
    assert text.count("Downloading") <= 2


@pytest.mark.parametrize(
    "line",
    [
        "error[E0308]: mismatched types",
        "src/a.ts(3,1): error TS2304: Cannot find name 'x'.",
        "make: *** [Makefile:4: all] Error 2",
        "3 PASSED, 1 FAILED",
        "npm ERR! code ELIFECYCLE",
        "not ok 4 - parses dates",
        "Tests run: 9, Failures: 2, Errors: 0",
        "thread 'main' panicked at src/main.rs:2:5:",
        "main.o: undefined reference to `start'",
    ],
)
def test_failure_lines_have_highest_severity(line):
    assert rate_severity(line) == FAILURE


@pytest.mark.parametrize(
    "line",
    [
        "Compiling thiserror v1.0.3",
        "tests/test_errors.py::test_failed_login PASSED",
        "test io::error::display ... ok",
        "12 passed, 0 failed",
        "gcc -Werror -c src/error.c",
    ],
)
def test_lines_that_only_mention_errors_have_low_severity(line):
    assert rate_severity(line) < SUSPICIOUS


def test_failed_step_outranks_errors_in_setup_and_cleanup():
    setup = build_random_lines("##[error]tar: {}: Cannot open: File exists\n", 500)
    step = "    cart_test.go:17: got 2 items\nretrying once\n##[error]Process completed with exit code 1.\n"
    cleanup = build_random_lines("Failed to delete {} from the cache\n", 500)
    assert step in reduce_string(setup + build_log(2000) + step + build_log(50) + cleanup, 1500, str).text
