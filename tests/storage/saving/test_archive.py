"""Files that are damaged, too new or too large, and writes that are cut short."""

import errno
import hashlib
import io
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import jigo as jg


@jg.model
def coin(heads):
    jg.observe(heads, jg.Binomial(10, jg.prior("p", jg.Beta(1, 1))))


@pytest.fixture
def path(tmp_path):
    jg.fit(coin, {"heads": 3}, draws=5).save(tmp_path / "fit.jigo")
    return tmp_path / "fit.jigo"


def rewrite(path, name, change, sign=True):
    with zipfile.ZipFile(path) as file:
        parts = {each: file.read(each) for each in file.namelist()}
    parts[name] = change(parts[name])
    if sign:
        manifest = json.loads(parts["manifest.json"])
        manifest["sha256"][name] = hashlib.sha256(parts[name]).hexdigest()
        parts["manifest.json"] = json.dumps(manifest)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for each, content in parts.items():
            file.writestr(each, content)


def test_a_cut_or_a_flipped_bit_is_refused_or_changes_nothing(path):
    whole, draws = path.read_bytes(), jg.load(path)["p"].draws
    for at in range(0, len(whole), 23):
        path.write_bytes(whole[:at])
        with pytest.raises(jg.JigoError, match="not a whole jigo file"):
            jg.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            post = jg.load(path)
        except jg.JigoError:
            continue
        assert post["p"].distribution == jg.Beta(4, 8) and np.array_equal(post["p"].draws, draws)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "change", "sign", "words"),
    [
        ("contents.json", lambda x: x.replace(b"10.0", b"11.0"), False, "checksum"),
        ("manifest.json", lambda x: x.replace(b'format": 2', b'format": 3'), False, "format 3, from a newer jigo"),
        ("contents.json", lambda x: x.replace(b'"Beta"', b'"deferring_checks"'), True, "does not know"),
        ("contents.json", lambda x: x.replace(b'"number"', b'"_table"'), True, "does not know"),
        ("contents.json", lambda x: b"[" * 100_000, True, "not a whole"),
        ("arrays/0.npy", lambda x: npy(np.array([{}], object)), True, "other than numbers"),
        (
            "arrays/0.npy",
            lambda x: npy(np.ones(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }"),
            True,
            "shape",
        ),
    ],
)
def test_altered_files(path, name, change, sign, words):
    rewrite(path, name, change, sign)
    with pytest.raises(jg.JigoError, match=words):
        jg.load(path)


def test_the_limit_on_what_is_unpacked(path):
    rewrite(path, "arrays/0.npy", lambda _: bytes(2 * 10**6))
    assert path.stat().st_size < 10**4
    with pytest.raises(jg.JigoError, match="past the limit of 1,000,000"):
        jg.load(path, limit=10**6)


def test_bad_paths(path):
    with pytest.raises(jg.JigoError, match="No such file"):
        jg.load(path.with_name("other"))
    with pytest.raises(jg.JigoError, match="Could not save"):
        jg.load(path).save(path.parent / "nowhere" / "fit")


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    whole = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(jg.JigoError, match="No space left"):
        jg.fit(coin, {"heads": 9}).save(path)
    assert path.read_bytes() == whole and list(path.parent.iterdir()) == [path]


def test_a_kill_in_the_middle_of_a_write_leaves_the_old_file(path):
    script = (
        "import jigo, numpy, os, sys; numpy.lib.format.write_array = lambda *_, **__: os._exit(9);"
        "jigo.load(sys.argv[1]).update({'heads': 1}).save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert jg.load(path)["p"].distribution == jg.Beta(4, 8)
