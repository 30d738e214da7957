import json
from urllib.parse import quote

from hypothesis import given
from hypothesis import strategies as st

from q.core.text import MASK
from q.redaction import Redactor
from q.reduction.reducer import TextReducer
from tests.support.secrets import ORDINARY, PLANTED, SECRETS, TOKENS, VARIABLES, find_leaks
from tests.support.strategies import ESCAPES, build_text_strategy, split_into_chunks

SYNTAX = [*"=:\"'\\%@/&; \n(İ", "password", "token", "://", "%3D", "\\n", "\\u0041", "sk-", "eyJ", "a1B2", "x", "-p"]
SYNTAX += ["-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "\x1b[0m", "curl -u ", "Ab1" * 14]
SYNTAX += [
    *"{}[]|,\t<>",
    "  ",
    "- ",
    "name",
    "value",
    "data:",
    "kind: Secret",
    "--",
    "${",
    ":-",
    "<<X",
    "mysql",
    "\r\n",
]
PLANTED_SECRETS = st.sampled_from(list(zip(PLANTED, SECRETS, strict=True)))
CONTEXT = st.lists(st.sampled_from([*ORDINARY, "error: it failed", ""]), max_size=3).map("\n".join)
ENCODINGS = st.lists(
    st.sampled_from([json.dumps, quote, lambda text: json.dumps(text).replace("/", "\\/")]), max_size=2
)


def reduce_bytes(data, budget_bytes, redact):
    reducer = TextReducer(100_000)
    reducer.append_bytes(data)
    return reducer.reduce_text(budget_bytes, redact).text


@given(build_text_strategy(*SYNTAX))
def test_redactor_only_removes_text(text):
    offset = 0
    for chunk in Redactor(VARIABLES)(text).split(MASK):
        offset = text.index(chunk, offset) + len(chunk)


@given(CONTEXT, PLANTED_SECRETS, CONTEXT)
def test_redactor_preserves_lines_around_secret(before, planted_secret, after):
    redactor = Redactor(VARIABLES)
    masked = redactor(f"{before}\n{planted_secret[0]}\n{after}")
    assert masked.startswith(f"{before}\n")
    assert masked.endswith(f"\n{after}")
    assert (find_leaks(masked), redactor.redaction_count, redactor(masked)) == ([], 1, masked)


@given(CONTEXT, PLANTED_SECRETS, ENCODINGS)
def test_encoded_secret_is_masked(before, planted_secret, encodings):
    text = f"{before}\n{planted_secret[0]}\nend"
    for encode in encodings:
        text = encode(text)
    assert not find_leaks(Redactor(VARIABLES)(text))


@given(PLANTED_SECRETS, st.data())
def test_secret_split_by_colour_codes_is_masked(planted_secret, data):
    text = "\x1b[1;31m".join(data.draw(split_into_chunks(planted_secret[0]))).encode()
    assert not find_leaks(reduce_bytes(text, 1000, Redactor(VARIABLES)))


@given(
    st.sampled_from([*map("".join, TOKENS), VARIABLES["DEPLOY_TOKEN"]]),
    st.integers(40, 100),
    st.integers(0, 100),
    st.sampled_from(["\n", "\r\n", "\n    ", "\\\n"]),
)
def test_wrapped_secret_is_masked(secret, width, indent, newline):
    line = f"{'.' * indent} {secret} was refused"
    masked = Redactor(VARIABLES)(newline.join(line[offset : offset + width] for offset in range(0, len(line), width)))
    assert not find_leaks(masked, run=16)  # a short remainder is indistinguishable from a word
    assert masked.replace(newline, "").endswith(" was refused")


@given(
    PLANTED_SECRETS, st.integers(0, 600), st.sampled_from([200, 1000, 6000]), st.sampled_from([" error ", " ", "\n"])
)
def test_truncation_leaves_no_partial_secret(planted_secret, shift, budget, separator):
    text = "." * shift + (separator + planted_secret[0]) * (12_000 // len(planted_secret[0]))
    assert not find_leaks(reduce_bytes(text.encode(), budget, Redactor(VARIABLES)), [planted_secret[1]])


@given(
    build_text_strategy(*ESCAPES, "error", "é", "\n", "1%", "x" * 700, " ").map(str.encode).flatmap(split_into_chunks),
    st.integers(200, 3000),
)
def test_truncated_text_is_printable_bounded_and_independent_of_chunking(chunks, budget):
    buffer = TextReducer(100_000)
    for chunk in chunks:
        buffer.append_bytes(chunk)
    text = buffer.reduce_text(budget, str).text
    assert text == reduce_bytes(b"".join(chunks), budget, str)
    assert text.replace("\n", "").isprintable()
    assert len(text) <= budget + 500
