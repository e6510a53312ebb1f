"""A derivation: a chain of formulas, each of which follows from the last by one rule."""

from __future__ import annotations

from dataclasses import dataclass

from jigo.reasoning.formulas import Equation, Expression, P, Separation


@dataclass(frozen=True)
class DerivationStep:
    """`rule` is "marginalise", "product", "Bayes", "merge", "fix", "drop" or "normalise".

    `equation` says what the derived probability now comes to, and a drop cites its `independences`.
    """

    rule: str
    equation: Equation
    reason: str
    independences: tuple[Separation, ...] = ()

    def __repr__(self) -> str:
        return f"{self.equation}    [{self.rule}: {self.reason}]"


@dataclass(frozen=True)
class Derivation:
    target: P
    steps: tuple[DerivationStep, ...]

    @property
    def result(self) -> Equation:
        return self.steps[-1].equation if self.steps else Equation(self.target, self.target)

    @property
    def assumptions(self) -> list[Separation]:
        """The independences on which the result rests. All else is true of any distribution."""
        return [each for step in self.steps for each in step.independences]

    def __repr__(self) -> str:
        if not self.steps:
            return f"{self.target} needs no derivation: it is a factor of the graph, or a posterior already in hand."
        lines = [str(self.target)]
        for step in self.steps:
            sign = "∝" if step.equation.proportional else "="
            lines += [f"  {sign} {step.equation.right}", f"        {step.rule}: {step.reason}"]
        return "\n".join(lines)

    def latex(self) -> str:
        """An align* environment, which needs amsmath."""
        lines = [f"& {self.target.latex()}"]
        for step in self.steps:
            lines.append(_line(step.equation.right, step.equation.proportional) + rf" \tag*{{{step.rule}}}")
            lines += [rf"& \qquad \text{{since }} {each.latex()}" for each in step.independences]
        return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"

    def _repr_latex_(self) -> str:
        return self.latex()


def _line(formula: Expression, proportional: bool) -> str:
    return (r"&\propto " if proportional else "&= ") + formula.latex()
