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


def _formula(text: str) -> tuple[str, str]:
    name, sign, terms = text.partition("~")
    if not sign or not (name := name.strip(" =")):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form 'sigma ~ x'")
    return name, sign + terms


def _share(text: str) -> tuple[str, float]:
    arm, share = _pair(text)
    try:
        return arm, float(share)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{share!r} is not a number such as 0.5") from None


def _limit(text: str) -> float | tuple[str, float]:
    return _share(text) if "=" in text else _share(f"={text}")[1]


def _name_or_number(text: str) -> float | str:
    return text if text.isalpha() else number(text)


def _lift(text: str) -> float | str:
    return text if "(" in text else _share(f"={text}")[1]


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

ARMS = {
    "--arm": _column("the arm of each row"),
    "--control": _flag("LABEL", "the arm with which the others are compared"),
}
UNITS = {
    "--covariates": _flag("COLUMN", "what was known of each unit before the test", nargs="+", action="extend"),
    "--unit": _column("names the units, such as users, where each has several rows"),
}
RATIO = {
    "--denominator": _column("makes the figure the total of the value over the total of this"),
    "--cap": _number("cuts each unit's value to this"),
}
PAST = {
    "--past": _flag("FILE", "past tests, from which to learn the prior on the lift"),
    "--past-lift": _column("their lifts (default lift)"),
    "--past-se": _column("their standard errors (default se)"),
    "--threshold": _number("the expected loss at which to ship, as a share of the control (default 0.0025)"),
}
TESTING = {
    **UNITS,
    "--by": _column("gives a lift for each of its labels, pooled towards the overall one"),
    "--lift-prior": _flag("TEXT", "a prior on the lift, such as 'Normal(0, 0.005)'"),
    **PAST,
    "--shares": _flag("ARM=SHARE", "the planned split (default: equal)", type=_share, nargs="+", action="extend"),
    "--unit-name": NAMES["--unit-name"],
    **PROB,
    **SEED,
}
METRICS = {"nargs": "+", "action": "extend"}
LIMIT = {"type": _limit, "nargs": "+", "action": "extend"}
REGRESSION = {
    "formula": _flag("FORMULA", "such as 'y ~ x + (1 | group)'"),
    **FILE,
    "--family": _flag("NAME", "normal (the default), bernoulli, poisson, gamma, ordinal, or another"),
    "--link": _flag("NAME", "for a chance: logit (the default), probit or cloglog"),
    "--formulas": _flag(
        "NAME~TERMS", "another parameter's formula, such as 'sigma ~ x'", type=_formula, action="append"
    ),
    "--trials": _column("how many tried, for the binomial family"),
    "--priors": _flag("NAME=TEXT", "replaces a printed prior; may be repeated", type=_pair, action="append"),
    **DRAWS,
    **PROB,
    **SEED,
}

SERIES = {
    **FILE,
    "--value": _column("what is measured", required=True),
    "--time": _column("the date, time or step of each row", required=True),
    "--by": _column("each of its labels is a series"),
}
SERIES_MODEL = {
    "--predictors": _flag("COLUMN", "numbers that move the value, such as a price", nargs="+", action="extend"),
    "--holidays": _flag("CODE", "a country's, such as JP or US-CA"),
    "--events": _flag("FILE", "a table of your own events, with the columns event and date"),
    "--seasons": _flag(
        "NAME|N", "day, week, year or a period in steps (default: all that fit)", nargs="*", type=_name_or_number
    ),
    "--likelihood": {
        "help": "the kind of value (default: as they suggest)",
        "choices": ["counts", "positive", "zeros", "any"],
    },
    "--missing": {"help": "what a step with no row is (default unknown)", "choices": ["unknown", "zero"]},
    "--outliers": {"help": "what to do with wild values (default drop)", "choices": ["drop", "keep"]},
    "--every": _flag("NAME|N", "the step, such as day or month (default: the longest that fits)", type=_name_or_number),
    "--stamp": {"help": "whether a date begins its week or month, or ends it", "choices": ["start", "end"]},
    "--zone": _flag("NAME", "the local clock of times that have a zone, such as Asia/Tokyo"),
    "--method": {"help": "auto is exact, and far slower", "choices": ["nested_laplace", "auto"]},
    "--draws": _number("the number of joint draws", int),
    **PROB,
    **SEED,
}
FUTURE = {"--future": _flag("FILE", "the rows to forecast, with any predictors")}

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
PAGE = {**TABLE, "--report": _flag("FILE.html", "also write a page with plots")}
SHOWING = {**PAGE, "--explain": _switch("add how the answer was reached")}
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
            **ARMS,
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
            **RATIO,
            "--combine": {
                "help": "how a unit's values make one (default sum)",
                "choices": ["sum", "max", "mean", "rows"],
            },
            **NAMES,
            **TESTING,
        },
        OUTPUT,
    ),
    "experiment": (
        "Read out an experiment with several goals and guardrails",
        "users.csv --arm variant --control A --goals spend cap=500 --guardrails stayed --save users.jigo",
        {
            **FILE,
            **{flag: settings | {"required": True} for flag, settings in ARMS.items()},
            "--goals": _flag(
                "COLUMN",
                "each may be followed by denominator=, best=, weight=, cap=, combine= or name=",
                required=True,
                **METRICS,
            ),
            "--guardrails": _flag("COLUMN", "the same, with tolerance= or margin= in place of weight=", **METRICS),
            "--tolerance": _number("the share that a guardrail may lose, unless it has its own (default 0.02)"),
            **TESTING,
        },
        OUTPUT,
    ),
    "plan-test": (
        "Find the size of a test, or the days that a running one needs",
        "users.csv --value spend --lift 0.1 --visitors-per-day 2000",
        {
            "data": _flag("FILE", "a table of recent units, or a running test that --save wrote", nargs="?"),
            "--baseline": _number("with no file, the control's rate or mean"),
            "--sd": _number("that of one visitor's value, for a mean"),
            "--value": _column("each unit's value in the table"),
            **RATIO,
            **UNITS,
            "--lift": _flag("N|TEXT", "the lift to plan for, such as 0.1, or a prior on it", type=_lift),
            **PAST,
            "--power": _number("the chance of shipping that lift, or under a prior of deciding (default 0.8)"),
            "--visitors": _number("sets the size of each arm, in place of the power", int),
            "--days": _number("sets the length, in place of the power", int),
            "--visitors-per-day": _number("in all arms together"),
            "--arms": _number("with the control (default 2)", int),
            **BEST,
            "--horizon": _number("for a running test, the days for which its choice will matter (default 365)", int),
            "--daily-value": _number("what one day of the control's goal is worth"),
            "--daily-cost": _number("what one day of testing costs"),
            "--unit-name": NAMES["--unit-name"],
            **SEED,
        },
        PAGE,
    ),
    "allocate": (
        "Share out tomorrow's traffic, from a saved analysis",
        "users.jigo --floor 0.1",
        {
            **SAVED,
            "--floor": _flag("N|LABEL=N", "the least share, for all or for each of some labels", **LIMIT),
            "--cap": _flag("N|LABEL=N", "the largest share", **LIMIT),
            "--top": _number("follow the chance of being among this many best (default 1)", int),
            **BEST,
        },
        PAGE,
    ),
    "forecast": (
        "Forecast one series or many",
        "sales.csv --value orders --time date --by store --horizon 14 --holidays JP",
        {
            **SERIES,
            "--horizon": _number("the steps to forecast", int),
            **FUTURE,
            "--censored": _column("marks the values that were capped, as by stock"),
            "--pool": GROUPS["--pool"],
            "--backtest": _number("also score this many forecasts from earlier origins", int),
            **SERIES_MODEL,
        },
        OUTPUT,
    ),
    "impact": (
        "Measure what a campaign did, against what would have happened",
        "sales.csv --value orders --time date --by store --treated Nara --start 2026-11-02",
        {
            **SERIES,
            "--treated": _flag("LABEL", "the series that had the campaign", nargs="+", action="extend"),
            "--controls": _flag("LABEL", "series that it cannot have affected (default: all the others)", nargs="*"),
            "--start": _flag("TIME", "its first step", required=True),
            "--end": _flag("TIME", "the last step to count (default: the last row's)"),
            "--placebos": _number("the most controls, and earlier dates, to put to the same question (default 8)", int),
            **SERIES_MODEL,
        },
        OUTPUT,
    ),
    "regress": (
        "Fit a regression from a formula",
        "'orders ~ log(price) + weekend' orders.csv --family poisson --save orders.jigo",
        REGRESSION,
        OUTPUT,
    ),
    "fit-each": (
        "Fit a formula to each group separately",
        "'orders ~ log(price)' orders.csv --by store --family poisson",
        {**REGRESSION, "--by": _flag("COLUMN", "their labels make the groups", required=True, nargs="+")},
        TABLE,
    ),
    "effect": (
        "Say how much the response changes with a predictor, from a saved regression",
        "orders.jigo price --between 5 6 --ratio",
        {
            **SAVED,
            "name": _flag("PREDICTOR", "a column of the formula"),
            "--between": _flag("VALUE", "from one value to another", nargs=2),
            "--values": _flag("VALUE", "gives the average response at each, in place of a change", nargs="*"),
            "--by": _column("gives it within each of its labels"),
            "--at": _flag("COLUMN=VALUE", "holds other columns", type=_pair, nargs="+", action="extend"),
            "--ratio": _switch("divide in place of subtracting"),
            "--chances": _switch("give it for each outcome of an ordinal response"),
            **PROB,
        },
        TABLE,
    ),
    "compare": (
        "Compare saved fits to the same rows",
        "orders.jigo plain.jigo",
        {"fits": _flag("SAVED", "two or more files written by --save", nargs="+")},
        TABLE,
    ),
    "fit": (
        "Fit a model of your own",
        "stores.py stores.csv --save stores.jigo",
        {
            "model": MODEL,
            **FILE,
            "--method": _flag("NAME", "auto (the default), nuts, gibbs, metropolis, laplace or nested_laplace"),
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
            "--future": _flag("FILE", "for a forecast, the rows to forecast from now on"),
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
