"""No cut and no omitted line hides a secret from the redactor."""

import base64
import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from q.redaction import Redactor
from q.reduction.reducer import reduce_string
from tests.support.secrets import PLANTED, SECRETS, VARIABLES, find_leaks

FILLER = "".join(f"step {number} is complete\n" for number in range(25_000))
TOKEN = "ghp_" + "S3CR" * 9


def redact_table_column(text):
    """Mask the last field of the rows under a header, as a redactor that reads tables does."""
    return re.sub(r"(?<=user,state,password\n)(?:.*,.*\n)+", lambda rows: re.sub(r"hunter\d+", "X", rows[0]), text)


def redact_secret_data(text):
    """Mask the values under `data:` if `kind: Secret` follows them, as a redactor that reads YAML does."""
    return re.sub(r"\n  data:\n(?:    .*\n)++  kind: Secret", lambda block: re.sub(r"hunter\d+", "X", block[0]), text)


@settings(max_examples=40, deadline=None)
@given(
    st.sampled_from(list(zip(PLANTED, SECRETS, strict=True))),
    st.integers(0, 600),
    st.sampled_from([200, 1000, 6000]),
    st.sampled_from([" error ", " ", "\n"]),
)
def test_no_cut_leaves_part_of_secret(planted_secret, shift, budget_bytes, separator):
    line, secret = planted_secret
    text = "." * shift + (separator + line) * (12_000 // len(line))
    assert not find_leaks(reduce_string(text, budget_bytes, Redactor(VARIABLES)).text, [secret])


@pytest.mark.parametrize("shift", range(0, 48, 13))
def test_no_cut_in_streamed_line_leaves_part_of_token(shift):
    tokens = f"{TOKEN} " * 8000
    text = reduce_string(f"{' ' * shift}{tokens}error: refused {tokens}", 40_000, Redactor({})).text
    assert "error: refused" in text
    assert not re.search("S3|3C|CR|ghp", text)


@pytest.mark.parametrize("filler", ["\n", " "])
@pytest.mark.parametrize("shift", [-60, -20, -3, 10])
def test_error_on_block_boundary_is_whole_and_masked(filler, shift):
    text = f"{filler * ((1 << 15) + (1 << 17) + shift)}error: {TOKEN} was refused{filler * (1 << 19)}"
    reduced_text = reduce_string(text, 10_000, Redactor({})).text
    assert reduced_text.count("error: [REDACTED] was refused") == 1
    assert "S3" not in reduced_text


@pytest.mark.parametrize("prefix", ["", "2027-01-01T12:00:00Z "])
@pytest.mark.parametrize("line_count", [50, 600])
def test_private_key_body_is_masked_far_from_its_label(prefix, line_count):
    generator = random.Random(1)
    body = [base64.b64encode(generator.randbytes(48)).decode() for _ in range(line_count)]
    body[-10] = f"{body[-10][:28]}+FATAL+{body[-10][35:]}"
    key = "".join(f"{prefix}{line}\n" for line in ["-----BEGIN PRIVATE KEY-----", *body])
    text = reduce_string(f"{FILLER}{key}error: bad key\n{FILLER}", 20_000, Redactor({})).text
    assert "error: bad key" in text
    assert [line for line in body if line[:20] in text] == []


@pytest.mark.parametrize("trailer", ["", FILLER], ids=["at end", "in middle"])
def test_table_row_is_masked_far_from_its_header(trailer):
    rows = [f"user{number},{'FAILED' if number % 9000 == 8999 else 'ok'},hunter{number}\n" for number in range(40_000)]
    text = reduce_string(f"{FILLER}user,state,password\n{''.join(rows)}{trailer}", 20_000, redact_table_column).text
    assert "user26999,FAILED,X\n" in text
    assert "hunter" not in text


@pytest.mark.parametrize("leader", ["", FILLER], ids=["at start", "in middle"])
def test_yaml_value_is_masked_far_from_its_key_and_kind(leader):
    values = "".join(f"    {'FATAL' if number == 2500 else 'name'}: hunter{number}\n" for number in range(5000))
    text = f"{leader}item:\n  data:\n{values}  kind: Secret\n{FILLER}"
    reduced_text = reduce_string(text, 30_000, redact_secret_data).text
    assert "    FATAL: X\n" in reduced_text
    assert "hunter" not in reduced_text


@pytest.mark.parametrize("line_ending", ["\n", "\r"])
def test_table_header_is_found_above_long_rule(line_ending):
    rows = "".join(f"user{number} | hunter{number}\n" for number in range(40_000))
    text = f"{FILLER}user | password{' ' * 500}\n{'-' * 500}\n{rows}".replace("\n", line_ending)
    reduced = reduce_string(text, 4000, lambda text: text.replace("hunter", "X") if "| password" in text else text)
    assert reduced.text.endswith("user39999 | X39999\n")
    assert "hunter" not in reduced.text


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "build_record",
    [
        lambda values: {"apiVersion": "v1", "data": values, "kind": "Secret"},
        lambda values: {"sensitive": True, "type": "object", "value": values},
    ],
    ids=["Kubernetes", "Terraform"],
)
def test_json_value_is_masked_far_from_the_member_that_declares_it_secret(build_record, indent):
    values = {f"{'FATAL ' * (number == 500)}{number}": f"Zq9x{number:020}" for number in range(1000)}
    document = json.dumps({f"record{number}": build_record(values) for number in range(25)}, indent=indent)
    text = reduce_string(document, 30_000, Redactor({})).text
    assert '"FATAL 500": "[REDACTED]"' in text
    assert "Zq9" not in text
