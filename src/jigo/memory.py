"""How much memory this process may use."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")
# The file that holds a control group's limit, in each version's type of file system.
LIMIT = {"cgroup": "memory.limit_in_bytes", "cgroup2": "memory.max"}


def memory_limit() -> int:
    """In bytes: the machine's memory, or less where a container or a job scheduler sets a limit."""
    import psutil

    limits = (text for path in _limit_files() if (text := _text(path).strip()).isdecimal())  # "max" is none
    return min([psutil.virtual_memory().total, *map(int, limits)])


def _limit_files() -> Iterator[Path]:
    """Of this process's control group and each one above it, which all bind it. See cgroups(7) and proc(5)."""
    groups = {}
    for line in _text(PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _text(PROCESS / "mountinfo").splitlines():
        mount, _, system = line.partition(" - ")
        if group := groups.get(kind := system.partition(" ")[0]):
            root, folder = mount.split()[3:5]  # a container sees only the groups below its own, the root
            below = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
            yield from (Path(folder, each, LIMIT[kind]) for each in (below, *below.parents))


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
