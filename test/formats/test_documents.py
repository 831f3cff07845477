"""Reading YAML within limits, and writing files."""

import gc
import math
import os
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
import yaml

from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files import documents
from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import read_yaml

BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
MERGE_BOMB = "a0: &a0 {k: 1}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(25))
ALIAS_CHAIN = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(2000))


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "file.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_yaml(path)

    return read


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a: 1\n---\n", {"a": 1}),
        (b"\xef\xbb\xbfa: [1,\r\n  2]\r\n", {"a": [1, 2]}),
        ('{"id": "cup \\ud83c\\udf75"}', {"id": "cup 🍵"}),
        ("[010, 1:30, 2024-01-02, -7, 0]", ["010", "1:30", "2024-01-02", -7, 0]),
        pytest.param("1:" * 200 + "0.5", "1:" * 200 + "0.5", id="base-60"),
        ("[1.5, '1.5', !!str 2, -.inf, 1.0e+3]", [1.5, "1.5", "2", -math.inf, 1e3]),
        ("[no, ~, '']", [False, None, ""]),
        ("%YAML:1.0\n---\nk: !!opencv-matrix\n  data: [1., 0.]", {"k": {"data": [1, 0]}}),
        ("{<<: [{x: 1}, {x: 2, y: 2, z: 2}], z: 3}", {"x": 1, "y": 2, "z": 3}),
        ("- &a {x: 1}\n- &b {<<: *a, x: 2}\n- {<<: *b, y: 3}", [{"x": 1}, {"x": 2}, {"x": 2, "y": 3}]),
    ],
)
def test_reads(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("", "is empty"),
        ("# nothing\n---\n", "is empty"),
        ("a: 1\nb:\n  c: 1\n  c: 2\n", "line 4, column 3: the key 'c' appears twice"),
        ("/**: 1\n/**: 2", r"appears twice, at '/\*\*: 2'$"),
        ("a: 1\n---\na: 2\n", "line 3.*second document"),
        ("a: [1, 2\nb: 3\n", "line 2.*on line 1"),
        ("a: 1\nb: \0", "line 2"),
        ("é:\n\tb: 1", "line 2.*not tabs"),
        ("a:\xa01\nb: 2", "no-break spaces"),
        ('{\n  // metres\n  "a": 1\n}', "line 3.*a comment begins with #"),
        ("```yaml\na: 1\n```", "line 1.*```yaml"),
        (b"a: 1\nb: caf\xe9", "line 2: is not UTF-8"),
        ("a: !!python/object/apply:os.getcwd []", "line 1.*the tag !!python/object"),
        ("a: !!float abc", "does not fit"),
        ("a: !!int [1]", "line 1"),
        ("a: !degrees 90", "the tag !degrees"),
        ("[1, 2]: a", "a key must be a name"),
        ("a: {<<: 1}", "<< takes a mapping"),
        ("a: !!bool maybe", "does not fit"),
        ("&a [*a]", "no value before it has the anchor &a"),
        pytest.param(f"- &a {'x' * 2**16}\n" + "- *a\n" * 2**12, "expands.*256 MiB", id="long-text-bomb"),
        pytest.param("[" * 100_000, "line 1.*nest", id="deep-flow"),
        pytest.param("- " * 100_000, "line 1.*nest", id="deep-block"),
        pytest.param(BOMB, "line 2[0-9].*expands", id="bomb"),
        pytest.param(MERGE_BOMB, "expands", id="merge-bomb"),
        pytest.param(ALIAS_CHAIN, "aliases nest", id="alias-chain"),
        pytest.param("[" + "1," * 3_000_001 + "]", "3,000,000", id="long"),
        pytest.param(("- " * 50 + "1\n") * 60_001, "3,000,000", id="long-and-deep"),
    ],
)
def test_refuses(read, content, text):
    with pytest.raises(MalformedFile, match=f"file.yaml: .*{text}"):
        read(content)
    assert gc.isenabled()


def test_the_examples_read_as_pyyaml_reads_them():
    paths = sorted((Path(__file__).parents[2] / "examples").rglob("*.yaml"))
    assert len(paths) > 20
    assert all(read_yaml(path) == yaml.load(path.read_text(), yaml.CSafeLoader) for path in paths)


def test_an_alias_is_the_same_object_and_memory_goes_to_the_values_alone(read):
    tracemalloc.start()
    first, *_, last = read("- &a [0.5, 0.25]\n" + "- [0.5, 0.25]\n" * 10_000 + "- *a")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert first is last and peak < 10_000 * 300


def test_refuses_missing_and_oversized_files(tmp_path):
    with pytest.raises(MalformedFile, match=r"absent\.yaml: cannot be read: No such file"):
        read_yaml(tmp_path / "absent.yaml")
    with pytest.raises(MalformedFile, match="Is a directory"):
        read_yaml(tmp_path)
    with open(tmp_path / "big", "wb") as file:
        file.truncate(documents.MAX_BYTES + 1)
    with pytest.raises(MalformedFile, match="64 MiB"):
        read_yaml(tmp_path / "big")


def test_reads_a_pipe_up_to_the_limit():
    with subprocess.Popen(["head", "-c", str(2**20), "/dev/zero"], stdout=subprocess.PIPE) as source:
        assert len(documents.read_bytes(f"/dev/fd/{source.stdout.fileno()}", 2**20)) == 2**20
    with pytest.raises(MalformedFile, match="limit of 1 MiB"):
        documents.read_bytes("/dev/zero", 2**20)


def test_writes_through_a_link_and_keeps_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_bytes(b"old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_atomically(link, b"new")
    assert link.is_symlink() and target.read_bytes() == b"new"
    assert target.stat().st_mode & 0o777 == 0o640
    assert sorted(os.listdir(tmp_path)) == ["link", "target"]


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InvalidInput, match="out: cannot be written: No space"):
        write_atomically(tmp_path / "out", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(("name", "text"), [("absent/out", "folder does not exist"), ("", "Is a directory")])
def test_refuses_destinations(tmp_path, name, text):
    with pytest.raises(InvalidInput, match=text):
        write_atomically(tmp_path / name, b"")


def test_a_kill_while_writing_keeps_the_old_file(tmp_path):
    (tmp_path / "out").write_bytes(b"old")
    code = (
        "import os, sys; from stride_ros.formats.files.atomic import write_atomically;"
        "os.fsync = lambda _: os.kill(os.getpid(), 9); write_atomically(sys.argv[1], b'new')"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "out"]).returncode == -signal.SIGKILL
    assert (tmp_path / "out").read_bytes() == b"old"


def test_standard_output_is_appended_to_in_order(tmp_path):
    code = "from stride_ros.formats.files.atomic import write_atomically as w\n"
    code += "print('b'); w('/dev/stdout', b'c')"
    (tmp_path / "log").write_text("a\n")
    with open(tmp_path / "log", "ab") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "a\nb\nc"


@pytest.mark.parametrize(
    "text",
    [
        '{"a": [1, -0, 2.5, true, null, "\\ud83d\\ude00", "010"], "b": {"NaN": NaN}}',
        '{"a": {"b": 1, "b": 2}}',
        '{"a": "\\ud83d"}',
        *('{"a": ' + "[" * depth + "1" + "]" * depth + "}" for depth in (62, 63, 64, 5000)),
    ],
    ids=range(7),
)
def test_json_is_read_or_refused_as_yaml_would_be(text):
    def outcome(text):
        try:
            return documents.parse_yaml(text, "file")
        except MalformedFile:
            return "refused"

    assert outcome(text) == outcome(f"# YAML\n{text}")
