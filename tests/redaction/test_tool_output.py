"""Model-written samples of tool output. In samples/*.txt, a line that starts with `%%%` names the next sample.

«KIND» marks a secret, which is generated at run time and must be masked. ‹KIND› marks a generated value that must stay.
"""

import base64
import random
import re
import string
import uuid
from pathlib import Path

import pytest

from q.core.text import MASK
from q.redaction import Redactor

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "U": string.ascii_uppercase + "234567",
}
MARKER = r"«([^»]*)»|‹([^›]*)›"


def generate_value(kind, generator):
    """Return a value for `kind`: pw, uuid, an alphabet and a length, bN (N bytes in base64), =TEXT or 64:TEXT.

    TEXT may contain `{KIND}`. `64:` encodes it in base64.
    """
    if kind.startswith(("=", "64:")):
        text = re.sub(r"\{(\w+)\}", lambda match: generate_value(match[1], generator), kind.removeprefix("="))
        return text if kind[0] == "=" else base64.b64encode(text[3:].replace("\\n", "\n").encode()).decode()
    if kind == "pw":
        word = generator.choice(["Tr0ub4dor", "S3cr3t", "Winter2026", "k9Xv2mQp", "blueHorse7"])
        return word + generator.choice(["!", "_", "-", "#", ""]) + generate_value("a4", generator)
    if kind == "uuid":
        return str(uuid.UUID(int=generator.getrandbits(128), version=4))
    if kind[0] == "b":
        return base64.b64encode(generator.randbytes(int(kind[1:]))).decode()
    return "".join(generator.choices(ALPHABETS[kind[0]], k=int(kind[1:])))


def render_sample(template, seed):
    """Return the text of `template` and its expected redaction."""
    generator = random.Random(f"{seed}{template}")
    text = expected = ""
    parts = re.split(MARKER, template)
    for literal, secret_kind, public_kind in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        value = generate_value(secret_kind or public_kind, generator)
        text += literal + value
        expected += literal + (MASK if secret_kind else value)
    return text + parts[-1], expected + parts[-1]


def load_samples():
    samples = {}
    for path in sorted(Path(__file__).with_name("samples").glob("*.txt")):
        parts = re.split(r"(?m)^%%% (.*)\n", path.read_text().replace("⇥", "\t"))
        samples.update(zip((f"{path.stem}: {title}" for title in parts[1::2]), parts[2::2], strict=True))
    return samples


SAMPLES = load_samples()


@pytest.mark.parametrize("title", SAMPLES)
def test_redactor_masks_exactly_the_marked_secrets(title):
    text, expected = render_sample(SAMPLES[title], seed=0)
    assert Redactor({})(text) == expected
    assert Redactor({})(expected) == expected
    assert Redactor({})(text.replace("\n", "\r\n")) == expected.replace("\n", "\r\n")
