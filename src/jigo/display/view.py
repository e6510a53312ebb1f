"""A result that shows itself as a table or a document."""

from abc import abstractmethod

from jigo.display.blocks import Block


class View(Block):
    @abstractmethod
    def _shown(self) -> Block:
        """Built only when someone looks."""

    def __str__(self) -> str:
        return str(self._shown())

    def html(self) -> str:
        return self._shown().html()
