"""A damaged, shared or unwritable cache never changes an answer."""

import sys

import pytest

from jigo.compiler import cache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JIGO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_kernel_is_compiled_once_into_a_private_folder(folder):
    assert cache.object_file("graph", lambda: b"first") == b"first"
    assert cache.object_file("graph", lambda: b"second") == b"first"
    assert cache.object_file("another graph", lambda: b"second") == b"second"
    assert sys.platform == "win32" or folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b"", lambda b: b[:-1] + b"?"])
def test_a_damaged_file_is_replaced(folder, damage):
    cache.object_file("graph", lambda: b"first")
    [path] = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert cache.object_file("graph", lambda: b"second") == b"second"
    assert cache.object_file("graph", lambda: b"third") == b"second"


def test_a_file_under_another_name_is_not_used(folder):
    cache.object_file("graph", lambda: b"first")
    [first] = folder.iterdir()
    cache.object_file("another graph", lambda: b"other")
    [other] = set(folder.iterdir()) - {first}
    other.replace(first)
    assert cache.object_file("graph", lambda: b"second") == b"second"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has access lists in place of modes")
def test_a_folder_that_others_can_write_is_neither_read_nor_written(folder):
    cache.object_file("graph", lambda: b"first")
    folder.chmod(0o777)
    assert cache.object_file("graph", lambda: b"second") == b"second"
    cache.object_file("another graph", lambda: b"other")
    assert len(list(folder.iterdir())) == 1


def test_a_folder_that_cannot_be_made_is_done_without(folder):
    folder.write_text("a file is in the way")
    assert cache.object_file("graph", lambda: b"first") == b"first"


def test_the_oldest_files_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_FILES", 4)
    for number in range(9):
        cache.object_file(f"graph {number}", lambda: b"code")
    assert len(list(folder.iterdir())) <= 4
