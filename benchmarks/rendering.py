"""CPU time of the Markdown renderer for each shape of answer.  make bench ONLY=rendering

A token is four characters. Ten times the tokens should take about ten times as long.
"""

import time
from functools import partial

from benchmarks.comparison import find_q_executables, measure_medians, print_comparison
from benchmarks.harness import CHARACTERS_PER_TOKEN, Program, start_harness
from q.output.markdown.renderer import MarkdownRenderer

TOKEN_COUNTS = (4_000, 40_000)
# The prefix and the repeated text of each answer.
SHAPES = {
    "a usual answer": ("", "## Step\n\nRun **this** with `care`, as *the docs* say.\n\n```sh\nls -l | wc -l\n```\n\n"),
    "one paragraph": ("", "Plain words go on and on, with no end. "),
    "one paragraph with markup": ("", "Run **this** with `care`, as [the docs](https://example.com/a_b) say. "),
    "one paragraph of Chinese": ("", "这是**重点**内容，请运行`ls`命令。"),
    "a list": ("", "- **Name**: what `it` does, in a few words\n"),
    "one code block": ("```python\n", "def add(a, b):\n    return a + b + 1  # the 'sum'\n"),
    "one line of code": ("```json\n", '{"a": [1, 2, 3]}, '),
    "an unclosed string": ('```python\nx = """\n', "some text\n"),
    "a table": ("| a | b |\n|--|--|\n", "| `ls` | lists **files** |\n"),
    "one row of a table": ("| a | b |\n|--|--|\n| ", "`a b "),
    "unclosed markup": ("", "*a [b `c _d ~~e "),
    "brackets": ("", "[[[["),
    "one word": ("", "a_b*"),
    "digits": ("", "1 2 "),
    "backticks": ("a ", "````"),
}


def create_answer(prefix: str, repeated_text: str, token_count: int) -> str:
    return prefix + repeated_text * (CHARACTERS_PER_TOKEN * token_count // len(repeated_text))


def measure_renderer_cpu(text: str) -> float:
    renderer, start_time = MarkdownRenderer(lambda: 120), time.process_time()
    for offset in range(0, len(text), CHARACTERS_PER_TOKEN):
        renderer.render_chunk(text[offset : offset + CHARACTERS_PER_TOKEN])
    renderer.flush_pending()
    return (time.process_time() - start_time) * 1000


def compare_with_baseline() -> None:
    """Measure whole processes on a terminal, because the renderer's Python API differs between releases."""
    with start_harness(peers=()) as harness:
        for program in harness.programs.values():
            program.env["Q_DAEMON"] = "off"  # A daemon's CPU time has a resolution of only 10 ms.
        for name, shape in SHAPES.items():
            harness.set_streamed_answer(create_answer(*shape, TOKEN_COUNTS[0]), 0)
            measurements = {label: partial(measure_process_cpu, program) for label, program in harness.programs.items()}
            medians = measure_medians(measurements, 3, warmup_count=0)
            print_comparison(f"{name}, whole process, {TOKEN_COUNTS[0]:,} tokens", medians)


def measure_process_cpu(program: Program) -> float:
    program.run_q("reset")  # Earlier answers would be loaded and sent as context.
    return program.measure_rendering_cpu()


def main() -> None:
    for name, (prefix, repeated_text) in SHAPES.items():
        measure_renderer_cpu(prefix + repeated_text * 3)  # Triggers the lazy imports.
        answers = {token_count: create_answer(prefix, repeated_text, token_count) for token_count in TOKEN_COUNTS}
        results = [f"{measure_renderer_cpu(text):.0f} ms for {count:,} tokens" for count, text in answers.items()]
        print(f"{name}: {', '.join(results)}", flush=True)
    if "baseline" in find_q_executables():
        compare_with_baseline()


if __name__ == "__main__":
    main()
