"""The commands and their flags. A flag that is not given is left out, so the Python call's default holds."""

import argparse
from typing import Any

from jigo import __version__

Flags = dict[str, dict[str, Any]]


def _flag(metavar: str, help: str, **settings: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **settings}


def _column(help: str, required: bool = False) -> dict[str, Any]:
    return _flag("COLUMN", help, required=required)


def _number(help: str, kind: Any = float) -> dict[str, Any]:
    return _flag("N", help, type=kind)


def number(text: str) -> float:
    return int(text) if text.isdecimal() else float(text)


def _switch(help: str) -> dict[str, Any]:
    return {"help": help, "action": "store_true"}


def _pair(text: str) -> tuple[str, str]:
    """The last = outside brackets parts them, since both a label and Gamma(2, rate=1) may hold one."""
    for at in reversed(range(len(text))):
        if text[at] == "=" and text[at:].count("(") == text[at:].count(")"):
            return text[:at].strip(), text[at + 1 :].strip()
    raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")


def _share(text: str) -> tuple[str, float]:
    arm, share = _pair(text)
    try:
        return arm, float(share)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{share!r} is not a number such as 0.5") from None


FILE = {"data": _flag("FILE", "a CSV, TSV, Excel, Parquet or JSON Lines file, or - for standard input", nargs="?")}
SAVED = {"saved": _flag("SAVED", "a file written by --save")}
MODEL = _flag("MODEL.py[:NAME]", "a Python file with a @jg.model function, which is run")
SEED = {"--seed": _number("makes the random numbers repeatable", int)}
PROB = {"--prob": _number("the probability of each interval (default 0.95)")}
DRAWS = {"--draws": _number("the least draws in each chain (default 1000)", int)}
PRIOR = {"--prior": _flag("TEXT", "a distribution, such as 'Beta(2, 18)'")}
TRIALS = {"--trials": _column("how many tried (default: 1 in each row)")}
EXPOSURE = {"--exposure": _column("the time or size over which events were counted (default: 1 in each row)")}
SE = {"--se": _column("each value's known standard error")}
INDEPENDENT = {"--independent": _switch("the rows only add up unrelated visits, so ignore the spread between them")}
BEST = {"--best": {"help": "which end is good (default highest)", "choices": ["highest", "lowest"]}}
NAMES = {
    "--name": _flag("TEXT", "what the reading calls the figure, such as 'conversion rate'"),
    "--unit-name": _flag("TEXT", "what it calls one trial, unit of exposure or row, such as visitor"),
}
GROUPS = {
    "--by": _column("gives a figure for each of its labels"),
    "--pool": {"help": "let the groups inform each other (default: yes)", "action": argparse.BooleanOptionalAction},
    "--threshold": _number("adds the chance of being above this"),
    "--forecast": _number("adds a forecast for this many more trials, units of exposure or values", number),
    **BEST,
    **PRIOR,
    **NAMES,
    **PROB,
    **SEED,
}
SUCCESSES, EVENTS, VALUE = "how many succeeded, or yes and no", "how many events there were", "the measured value"

READING = {
    "--decimal": _flag("MARK", "the decimal mark, . or ,"),
    "--totals": {"help": "what to do with a row that looks like a total", "choices": ["drop", "keep"]},
    "--dates": {
        "help": "the order of day, month and year, or text for labels",
        "choices": ["dmy", "mdy", "ymd", "text"],
    },
    "--labels": {"help": "what to do with labels that differ only in case or spaces", "choices": ["merge", "keep"]},
    "--sheet": _flag("NAME", "the workbook's sheet"),
    "--encoding": _flag("NAME", "the text's encoding"),
    "--format": {"help": "that of standard input (default csv)", "choices": ["csv", "xlsx", "parquet", "jsonl"]},
}
JSON = {"--json": _switch("print one JSON object in place of the reading and the table")}
TABLE = {**JSON, "--csv": _flag("FILE.csv", "also write the whole table")}
SHOWING = {
    **TABLE,
    "--report": _flag("FILE.html", "also write a page with plots"),
    "--explain": _switch("add how the answer was reached"),
    "--progress": _switch("write the progress of a long fit as lines, for a log"),
}
OUTPUT = {**SHOWING, "--save": _flag("FILE.jigo", "also save the fit, for show, update and predict")}

# Each command's job, example, own flags and flags for output.
COMMANDS: dict[str, tuple[str, str, Flags, Flags]] = {
    "rates": (
        "Estimate a rate of success, or one for each group",
        "stores.csv --successes buyers --trials visitors --by store",
        {**FILE, "--successes": _column(SUCCESSES, required=True), **TRIALS, **INDEPENDENT, **GROUPS},
        OUTPUT,
    ),
    "counts": (
        "Estimate how often events happen, overall or in each group",
        "orders.csv --events orders --exposure days --by store --forecast 7",
        {**FILE, "--events": _column(EVENTS, required=True), **EXPOSURE, **GROUPS},
        OUTPUT,
    ),
    "means": (
        "Estimate a mean, or one for each group",
        "orders.csv --value price --by store",
        {**FILE, "--value": _column(VALUE, required=True), **SE, **GROUPS},
        OUTPUT,
    ),
    "abtest": (
        "Read out an experiment with two or more arms",
        "test.csv --arm variant --control A --successes buyers --trials visitors",
        {
            **FILE,
            "--arm": _column("the arm of each row"),
            "--control": _flag("LABEL", "the arm with which the others are compared"),
            "--successes": _column(SUCCESSES),
            **TRIALS,
            "--events": _column(EVENTS),
            **EXPOSURE,
            "--value": _column("each visitor's revenue, or another measured value"),
            "--se": _column("the standard error of each value or lift; or one number, with no file"),
            "--lift": _column("each arm's measured lift; or one lift, with no file: 0.02 is two per cent"),
            **INDEPENDENT,
            **BEST,
            **PRIOR,
            "--lift-prior": _flag("TEXT", "a prior on the lift instead, such as 'Normal(0, 0.005)'"),
            "--past": _flag("FILE", "past tests, from which to learn the prior on the lift"),
            "--past-lift": _column("their lifts (default lift)"),
            "--past-se": _column("their standard errors (default se)"),
            "--threshold": _number("the expected loss at which to ship, as a share of the control (default 0.0025)"),
            "--shares": _flag(
                "ARM=SHARE", "the planned split (default: equal)", type=_share, nargs="+", action="extend"
            ),
            **NAMES,
            **PROB,
            **SEED,
        },
        OUTPUT,
    ),
    "regress": (
        "Fit a regression from a formula",
        "'orders ~ log(price) + weekend' orders.csv --family poisson",
        {
            "formula": _flag("FORMULA", "such as 'y ~ x + (1 | group)'"),
            **FILE,
            "--family": _flag(
                "NAME", "normal (the default), student_t, bernoulli, binomial, poisson, negative_binomial"
            ),
            "--trials": _column("how many tried, for the binomial family"),
            "--priors": _flag("NAME=TEXT", "replaces a printed prior; may be repeated", type=_pair, action="append"),
            **DRAWS,
            **PROB,
            **SEED,
        },
        OUTPUT,
    ),
    "fit": (
        "Fit a model of your own",
        "stores.py stores.csv --save stores.jigo",
        {
            "model": MODEL,
            **FILE,
            "--method": _flag("NAME", "auto (the default), nuts, gibbs, metropolis or laplace"),
            "--chains": _number("the number of chains (default 4)", int),
            **DRAWS,
            "--check": {
                "help": "sample until the checks pass (default: yes)",
                "action": argparse.BooleanOptionalAction,
            },
            "--batch": _flag("ID", "names these rows, so that update refuses them"),
            **PROB,
            **SEED,
        },
        OUTPUT,
    ),
    "update": (
        "Add rows to a saved fit",
        "stores.jigo today.csv --batch tuesday --save stores.jigo",
        {
            **SAVED,
            **FILE,
            "--batch": _flag("ID", "names these rows, so that they are never added twice"),
            "--accept-improbable": _switch("add the rows even if the fit so far finds them wildly improbable"),
            **SEED,
        },
        OUTPUT,
    ),
    "predict": ("Predict new rows from a saved fit", "stores.jigo today.csv", {**SAVED, **FILE, **PROB, **SEED}, TABLE),
    "show": ("Show a saved fit", "stores.jigo --explain", SAVED, SHOWING),
    "warm": ("Compile the samplers now, so that the first fit is quick", "", {}, {}),
    "derive": (
        "Derive a probability from a graph, step by step",
        "'theta -> D; theta, x -> y' y --given x D",
        {
            "graph": _flag("GRAPH", "arrows from parents to children, or MODEL.py[:NAME], which is run"),
            "target": _flag("TARGET", "the variables whose probability is wanted", nargs="+"),
            "--given": _flag("NAME", "the conditions", nargs="+", action="extend"),
            "--after": _flag("NAME", "conditions whose posterior is in hand", nargs="+", action="extend"),
        },
        {**JSON, "--latex": _switch("print LaTeX")},
    ),
}
EXIT_CODES = "exit codes: 0 for an answer, 2 for bad input, 3 for a fit that failed its checks"


def parser() -> argparse.ArgumentParser:
    style: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
    epilog = f"example:\n  jigo rates {COMMANDS['rates'][1]}\n\n{EXIT_CODES}"
    top = argparse.ArgumentParser("jigo", description="Bayesian answers from a table.", epilog=epilog, **style)
    top.add_argument("--version", action="version", version=f"jigo {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True, parser_class=_Command)
    for name, (job, example, own, output) in COMMANDS.items():
        epilog = f"example:\n  jigo {name} {example}\n\n{EXIT_CODES}"
        command = commands.add_parser(name, help=job, description=f"{job}.", epilog=epilog, **style)
        for title, flags in (("question", own), ("output", output), ("reading", READING if "data" in own else {})):
            group = command.add_argument_group(title, argument_default=argparse.SUPPRESS)
            for flag, settings in flags.items():
                group.add_argument(flag, **settings)
    return top


class _Command(argparse.ArgumentParser):
    """Lets the optional FILE follow flags, as in `jigo fit model.py --seed 1 rows.csv`."""

    _is_parsing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._is_parsing:
            return super().parse_known_args(args, namespace)
        self._is_parsing = True
        return self.parse_known_intermixed_args(args, namespace)
