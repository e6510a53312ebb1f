"""Reading a posteriordb folder."""

import json
import re
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np


class Database:
    def __init__(self, folder):
        inner = Path(folder) / "posterior_database"
        self.root = inner if inner.is_dir() else Path(folder)

    def models(self):
        return sorted(path.stem for path in (self.root / "models/stan").glob("*.stan"))

    def program(self, posterior):
        return self.root / f"models/stan/{self._about(posterior)['model_name']}.stan"

    def plain_data(self, posterior):
        return _unzipped(self.root / f"data/data/{self._about(posterior)['data_name']}.json.zip")

    def data(self, posterior):
        plain = self.plain_data(posterior)
        return SimpleNamespace(**{name: np.array(x) if isinstance(x, list) else x for name, x in plain.items()})

    def reference(self, posterior, names):
        """The reference draws of those variables that have some, shaped (chain, draw, …)."""
        path = (
            self.root
            / f"reference_posteriors/draws/draws/{self._about(posterior)['reference_posterior_name']}.json.zip"
        )
        if not path.exists():
            return {}
        chains, found = _unzipped(path), {}
        for name in names:
            places = {
                tuple(map(int, re.findall(r"\d+", key[len(name) :]))): key
                for key in chains[0]
                if key.partition("[")[0] == name
            }
            if places:
                draws = np.array([[chain[places[at]] for at in sorted(places)] for chain in chains]).swapaxes(1, 2)
                found[name] = draws.reshape(*draws.shape[:2], *max(places))
        return found

    def _about(self, posterior):
        return json.loads((self.root / f"posteriors/{posterior}.json").read_text(encoding="utf-8"))


def _unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(path.stem))
