"""Diffs, source files, documents, tables and JSON are reduced by their structure."""

import json

import pytest

from q.reduction.reducer import reduce_string
from q.reduction.structure import Structure, detect_structure


def build_file_diff(path, line_count):
    header = (
        f"diff --git a/{path} b/{path}\nindex 1..2 100644\n--- a/{path}\n+++ b/{path}\n@@ -0,0 +1,{line_count} @@\n"
    )
    return header + "".join(f"+raise Error('{path} failed', {number})\n" for number in range(line_count))


@pytest.mark.parametrize("line_count", [30, 1500])
def test_diff_keeps_every_file_header(line_count):
    paths = [f"src/module_{number}.py" for number in range(60)]
    text = reduce_string("".join(build_file_diff(path, line_count) for path in paths), 6000, str).text
    assert [path for path in paths if f"diff --git a/{path} b/{path}\n" not in text] == []


def test_streamed_diff_keeps_hundreds_of_file_headers():
    paths = [f"src/{number}.py" for number in range(600)]
    text = reduce_string("".join(build_file_diff(path, 150) for path in paths), 60_000, str).text
    assert [path for path in paths if f"diff --git a/{path} b/{path}\n" not in text] == []


def test_diff_without_git_headers_keeps_every_file_name():
    diffs = [build_file_diff(f"{number}.py", 900).split("\n", 2)[2] for number in range(30)]
    text = reduce_string("".join(diffs), 4000, str).text
    assert [number for number in range(30) if f"+++ b/{number}.py\n" not in text] == []


def test_diff_keeps_small_change_whole_between_large_ones():
    small_diff = build_file_diff("fix.py", 12)
    diff = build_file_diff("uv.lock", 20_000) + small_diff + build_file_diff("data.py", 20_000)
    text = reduce_string(diff, 6000, str).text
    assert small_diff in text
    assert text.count("uv.lock failed") < text.count("data.py failed") / 5


@pytest.mark.parametrize("name", ["", "module.py"])
@pytest.mark.parametrize("body_line_count", [20, 600])
def test_source_keeps_its_outline(name, body_line_count):
    signatures = [f"def handle_{number}(request):\n" for number in range(50)]
    body = "    raise ValueError('error: failed')\n" * body_line_count
    source = "import os\n" + "def noop(): ...\n" * 3 + "".join(signature + body for signature in signatures)
    text = reduce_string(source, 5000, str, name).text
    assert text.startswith("import os\n")
    assert [signature for signature in signatures if signature not in text] == []


def test_document_keeps_its_headings():
    headings = [f"## Chapter {number}\n" for number in range(30)]
    text = reduce_string("".join(heading + "Some prose.\n" * 200 for heading in headings), 3000, str, "book.md").text
    assert [heading for heading in headings if heading not in text] == []


@pytest.mark.parametrize("delimiter", [",", "\t", "   "])
def test_table_keeps_header_both_ends_and_timestamps(delimiter):
    rows = [("TIME", "ID", "STATE"), *(("2027-01-01 12:00:00", str(number), "running") for number in range(40_000))]
    rows[20_000] = ("2027-01-01 12:00:00", "7", "failed")
    lines = [delimiter.join(row) + "\n" for row in rows]
    text = reduce_string("".join(lines), 2000, str).text
    assert text.startswith(lines[0] + lines[1])
    assert text.endswith(lines[-1])
    assert lines[20_000] in text


@pytest.mark.parametrize("indent", [None, 2])
def test_json_keeps_first_item_rare_keys_and_end(indent):
    items = [{"id": number, "state": "ready"} for number in range(3000)]
    document = {"items": items, "paging": {"cursor": "next"}, "archived": items, "total": 6000}
    text = reduce_string(json.dumps(document, indent=indent), 3000, str).text
    for expected_text in ('"items"', '"id": 0', '"paging"', '"cursor": "next"', '"archived"', '"total": 6000'):
        assert expected_text in text


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (b'{"items": [\n{"id": 1},\n{"id": 2}\n]}\n', Structure.TREE),
        (b'{"items": [\n{\n  "id": 1\n}\n]}\n', Structure.TREE),
        (b'{"id": 1, "tags": []}\n{"id": 2, "tags": []}\n', Structure.LOG),
    ],
)
def test_array_of_unindented_objects_is_not_json_lines(head, expected):
    assert detect_structure("", head) is expected
