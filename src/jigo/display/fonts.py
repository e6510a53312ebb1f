"""The fonts of every plot, and the settings that keep users' text as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distribution


@contextmanager
def plot_text() -> Iterator[None]:
    """Make and save a Matplotlib figure within this. Japanese shows, $ is no maths, and an SVG holds real text."""
    import matplotlib

    families = ["DejaVu Sans", _japanese_family(), "sans-serif"]
    settings = {"font.family": families, "text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
    with matplotlib.rc_context(settings):  # type: ignore[arg-type]
        yield


@cache
def _japanese_family() -> str:
    """IPAexGothic, under the IPA Font License. Importing its package would change the user's own plots."""
    from matplotlib import font_manager

    path = str(distribution("matplotlib-fontja").locate_file("matplotlib_fontja/fonts/ipaexg.ttf"))
    font_manager.fontManager.addfont(path)
    return font_manager.get_font(path).family_name
