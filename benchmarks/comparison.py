"""Interleaved measurement of q, a baseline q and peer programs.

Two environment variables apply: BASELINE, the path of another installed q, and RUNS, the repeat count.
"""

import math
import os
import statistics
import sys
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)


def find_q_executables() -> dict[str, Path]:
    """Return this interpreter's q as "q", and the executable in BASELINE, if that is set, as "baseline"."""
    executables = {"q": Path(sys.executable).with_name("q")}
    if baseline := os.environ.get("BASELINE"):
        path = Path(baseline).expanduser().resolve()
        if path.name != "q" or not path.is_file() or not os.access(path, os.X_OK):
            sys.exit(f"Invalid BASELINE {baseline!r}: expected the path of an executable named q.")
        executables["baseline"] = path
    return executables


def get_run_count(default: int) -> int:
    """Return the value of RUNS, or `default` if it is unset."""
    value = os.environ.get("RUNS") or str(default)
    if not value.isdecimal() or int(value) < 1:
        sys.exit(f"Invalid RUNS {value!r}: expected a positive integer.")
    return int(value)


def compute_median(samples: list[float]) -> float:
    """Return the median of `samples`, or NaN if one is NaN, which marks a failed run."""
    return math.nan if any(map(math.isnan, samples)) else statistics.median(samples)


def measure_medians(
    measurements: Mapping[Key, Callable[[], float]], default_run_count: int, warmup_count: int = 1
) -> dict[Key, float]:
    """Return each measurement's median, ignoring `warmup_count` rounds. They take turns, so load affects all alike."""
    round_count = warmup_count + get_run_count(default_run_count)
    rounds = [{key: measure() for key, measure in measurements.items()} for _ in range(round_count)]
    return {key: compute_median([results[key] for results in rounds[warmup_count:]]) for key in measurements}


def print_comparison(case: str, milliseconds: dict[str, float], max_ratios: dict[str, float] | None = None) -> None:
    """Print each program's time. `max_ratios` has the targets: q's time divided by that program's."""
    if math.isnan(milliseconds["q"]):
        sys.exit(f"{case}: q failed.")
    parts = [f"q {milliseconds['q']:.0f} ms"]
    for program in sorted(milliseconds.keys() - {"q"}):
        if math.isnan(milliseconds[program]):
            parts.append(f"{program} failed")
            continue
        ratio, max_ratio = milliseconds["q"] / milliseconds[program], (max_ratios or {}).get(program)
        outcome = f", target {max_ratio}: {'met' if ratio <= max_ratio else 'MISSED'}" if max_ratio else ""
        parts.append(f"{program} {milliseconds[program]:.0f} ms (q takes {ratio:.2f} of that{outcome})")
    print(f"{case}: {'; '.join(parts)}", flush=True)
