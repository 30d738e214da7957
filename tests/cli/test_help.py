import pytest

from q.cli.grammar import COMMANDS, TOPICS
from tests.support.programs import ROOT

COMMAND_NAMES = sorted({command.words[0] for command in COMMANDS})


@pytest.mark.parametrize("name", ["q", "iq"])
def test_overview_fits_one_screen_with_examples_first(name, run_q):
    text = run_q("-h", Q_NAME=name).stdout
    assert len(text.splitlines()) <= 22
    assert text.split()[:2] == [name, "what"]
    assert all(command_name in text for command_name in COMMAND_NAMES)


@pytest.mark.parametrize(
    "line", [*(f"help {topic}" for topic in TOPICS), *(f"{command_name} -h" for command_name in COMMAND_NAMES)]
)
def test_help_lines_fit_80_columns(line, run_q):
    result = run_q(*line.split(), Q_NAME="iq")
    assert result.returncode == 0
    assert [row for row in result.stdout.splitlines() if len(row) > 80] == []


def test_option_is_listed_under_its_subcommand(run_q):
    text = run_q("tools", "--help").stdout
    assert text.index("tools export") < text.index("--file") < text.index("tools import") < text.index("--overwrite")


def test_reference_lists_every_visible_option():
    reference = (ROOT / "docs/reference.md").read_text()
    assert [
        option.usage
        for command in COMMANDS
        for option in command.options
        if not option.is_hidden and option.usage not in reference
    ] == []


@pytest.mark.parametrize("topic", sorted({*TOPICS} - {"options"}))
def test_topic_fits_one_screen(topic, run_q):
    assert 4 < len(run_q("help", topic).stdout.splitlines()) <= 22


def test_tools_topic_example_works_verbatim(run_q, run_script):
    example = run_q("help", "tools").stdout.splitlines()[:3]
    run_script("\n".join(example))
    result = run_q("--dry-run", "deploy status for checkout", DEPLOY_TOKEN="a-token")
    assert "https://api.example.com/deploys/checkout" in result.stdout


def test_unknown_topic_error_lists_topics(run_q):
    result = run_q("help", "nothing")
    assert (result.returncode, result.stdout) == (2, "")
    assert all(topic in result.stderr for topic in TOPICS)
