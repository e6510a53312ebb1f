"""Draw the ratios of the race's tables in docs/performance.md, as docs/images/race.png."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[2] / "docs"

race = (DOCS / "performance.md").read_text(encoding="utf-8").split("\n## ")[1]
rows = re.findall(r"^\| (\w+) \|.*\| ([\d.]+) \|$", race, re.MULTILINE)
names, ratios = zip(*sorted(((name, float(ratio)) for name, ratio in rows), key=lambda row: row[1]), strict=True)
figure = Figure(figsize=(7, 0.3 * len(names) + 1), layout="constrained")
axes = figure.subplots()
axes.bar_label(
    axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color="#14866d"), map("{:g}×".format, ratios), padding=3
)
axes.set(xscale="log", xlim=(1, 2 * max(ratios)), xlabel="Effective draws per second, over the fastest peer's")
axes.xaxis.set_major_formatter("{x:g}×")
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS / "images" / "race.png", dpi=110)
