"""A cache that cannot be used costs time, and nothing else."""

import runpy

import numba
import pytest
from numba.core import caching

from jigo.samplers import compiling


def double(x):
    return 2 * x


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def was_cached():
    function = compiling.compiled(double)
    assert function(4) == 8
    return bool(function.stats.cache_hits)


def refuse(*arguments):
    raise PermissionError


def test_code_is_reused_until_any_source_changes(monkeypatch):
    assert [was_cached(), was_cached()] == [False, True]
    monkeypatch.setattr(compiling, "_SOURCES", "edited")
    assert not was_cached()


def test_no_writable_folder(monkeypatch):
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert [was_cached(), was_cached()] == [False, False]


def test_a_write_that_fails(monkeypatch):
    monkeypatch.setattr(caching.IndexDataCacheFile, "save", refuse)
    assert [was_cached(), was_cached()] == [False, False]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_truncated_entry_is_replaced(folder, pattern):
    was_cached()
    for path in folder.rglob(pattern):
        path.write_bytes(path.read_bytes()[:40])
    assert [was_cached(), was_cached()] == [False, True]


EDITED = "def scaled(x):\n    return {} * x\n"


@pytest.mark.parametrize("factor", ["3", "-1 + 8 / x + 2"], ids=["the same bytecode", "other bytecode"])
def test_a_failed_write_does_not_bring_back_an_older_versions_code(folder, monkeypatch, factor):
    def result(text):
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
        return compiling.compiled(runpy.run_path(str(path), run_name="__main__")["scaled"])(4)

    path = folder / "version.py"
    assert result(EDITED.format(2)) == 8
    newer = EDITED.format(factor) + "# edited\n"
    with monkeypatch.context() as full_disk:  # which has room for the small index, but not for the code
        full_disk.setattr(caching.IndexDataCacheFile, "_save_data", refuse)
        first = result(newer)
    assert [first, result(newer), result(newer)] == [12 if factor == "3" else 9] * 3
