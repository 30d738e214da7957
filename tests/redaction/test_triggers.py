"""Detectors run only near their triggers, and are imported only for a text that has one."""

import subprocess
import sys

from q.core.text import MASK
from q.redaction import Redactor
from q.redaction.names import classify_name
from q.redaction.values import is_secret_value

LOG_LINES = "compiling module 12 of 400\n" * 200


def test_plain_question_imports_no_parser():
    script = "import sys; from q.redaction import Redactor; Redactor({})('list files by size'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    parsers = {f"q.redaction.{name}" for name in ("arguments", "assignments", "documents", "name_hints", "tables")}
    assert "q.redaction.redactor" in modules
    assert not parsers.intersection(modules)


def test_record_is_parsed_in_the_middle_of_a_log():
    template = f"{LOG_LINES}env:\n- value: {{}}\n  name: DB_PASSWORD\n{LOG_LINES}"
    assert Redactor({})(template.format("correcthorse")) == template.format(MASK)


def test_container_is_parsed_beyond_the_lines_near_its_trigger():
    template = LOG_LINES + "data:\n" + "".join(f"  entry{index}: {{0}}\n" for index in range(300))
    assert Redactor({})(template.format("aGVsbG8=")) == template.format(MASK)


def test_redactor_retains_no_names_or_values():
    assert Redactor({})("password=hunter22") == f"password={MASK}"
    assert classify_name.cache_info().currsize == is_secret_value.cache_info().currsize == 0


def test_repeated_short_text_is_masked_and_counted_each_time():
    redact = Redactor({})
    assert [redact(text) for text in ("name", "password=hunter22") * 2] == ["name", f"password={MASK}"] * 2
    assert redact.redaction_count == 2


def test_distant_marker_applies_beside_the_word_insensitive():
    template = f'case-insensitive\n{LOG_LINES}output "x" {{{{\n  sensitive = true\n  value = "{{}}"\n}}}}\n'
    assert Redactor({})(template.format("correcthorse")) == template.format(MASK)
