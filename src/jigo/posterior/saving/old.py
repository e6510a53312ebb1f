"""An old path, kept only until its importers have changed."""

from typing import Any

from jigo.api.posterior import Posterior, posterior_of
from jigo.posterior.saving import contents


def save(posterior: Posterior, path: Any, analysis: dict[str, Any]) -> None:
    contents.save(posterior.result, path, analysis)


def load(path: Any, limit: int, analysis: Any) -> Any:
    return contents.load(path, limit, lambda x, saved: analysis(posterior_of(x), saved) if saved else posterior_of(x))
