"""The limits of control groups, on mock-ups of the files that Linux keeps."""

import psutil
import pytest

import jigo as jg
from jigo import memory

NO_LIMIT = 9223372036854771712  # as version 1 writes it


@pytest.fixture
def system(tmp_path, monkeypatch):
    def lay_out(groups, kind, root, limits):
        monkeypatch.setattr(memory, "PROCESS", tmp_path)
        (tmp_path / "cgroup").write_text(groups)
        (tmp_path / "mountinfo").write_text(
            f"22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n40 22 0:36 {root} {tmp_path}/fs rw shared:9 - {kind} x rw\n"
        )
        for name, limit in limits.items():
            (path := tmp_path / "fs" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{limit}\n")

    return lay_out


@pytest.mark.parametrize(
    ("groups", "kind", "root", "limits"),
    [
        ("0::/\n", "cgroup2", "/", {"memory.max": 5000}),
        ("0::/a/b\n", "cgroup2", "/", {"a/b/memory.max": "max", "a/memory.max": 5000, "c/memory.max": 1}),
        ("0::/a/b\n", "cgroup2", "/", {"a/b/memory.max": 5000, "a/memory.max": 9000}),
        ("4:memory:/docker/7f\n1:cpu:/\n0::/\n", "cgroup", "/docker/7f", {"memory.limit_in_bytes": 5000}),
        ("4:cpu,memory:/a:b\n", "cgroup", "/", {"a:b/memory.limit_in_bytes": 5000, "memory.limit_in_bytes": NO_LIMIT}),
    ],
)
def test_the_least_limit_above_the_process_binds(system, groups, kind, root, limits):
    system(groups, kind, root, limits)
    assert memory.memory_limit() == 5000


def test_without_a_limit_it_is_the_machines(system, tmp_path, monkeypatch):
    system("4:memory:/\n", "cgroup", "/", {"memory.limit_in_bytes": NO_LIMIT})
    assert memory.memory_limit() == psutil.virtual_memory().total
    monkeypatch.setattr(memory, "PROCESS", tmp_path / "not Linux")
    assert memory.memory_limit() == psutil.virtual_memory().total


def test_a_file_too_large_for_the_container_is_refused(system, tmp_path):
    system("0::/\n", "cgroup2", "/", {"memory.max": 100_000_000})
    (path := tmp_path / "a.jsonl").write_text('{"k": 1}\n' * 600_000)
    with pytest.raises(jg.JigoError, match="too large"):
        jg.rates(path, successes="k")
