"""Random expressions and conditions mean to `tunefork space` what they mean to Python."""

import csv
import itertools
import json
import math
import random

import pytest

CONSTANTS = ["0", "1", "2", "3", "7", "16", "True", "False", "0.5", "2.0", "0.1"]
OPERATORS = "+ - * / // % & | ^ < <= == != > >= and or".split()  # noqa: SIM905
# Each `?` is another expression. Operators come without brackets, to test precedence too.
SHAPES = [
    *(f"? {operator} ?" for operator in OPERATORS),
    *["(?)", "(?)", "-?", "~?", "(not ?)", "(? if ? else ?)", "((?) ** 2)", "(2 ** -(?))"],
    *["((?) << 3)", "((?) >> (?))", "(?) in (?, ?)", "(?) not in range(1, 9, 2)", "[?, ?][?]"],
    *["min(?, ?)", "max([?, ?])", "abs(?)", "int(?)", "float(?)", "bool(?)", "round(?)"],
    *["round(?, 1)", "math.ceil(?)", "math.floor(?)", "math.sqrt(?)", "math.log2(?)"],
    *["sorted([?, ?, ?])[1]", "any((?) > i for i in range(3))", "((?, ?) < (?, ?))"],
    "len([i for i in range(5) if (?) < i])",
]


def invent(rng, leaves, depth):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(leaves)
    first, *rest = rng.choice(SHAPES).split("?")
    return first + "".join(invent(rng, leaves, depth - 1) + piece for piece in rest)


def python(expression, **names):
    """The value, or None where Python raises."""
    try:
        return eval(expression, {"math": math, **names})
    except (ArithmeticError, TypeError, ValueError, IndexError):
        return None


def listing(tunefork, parameters, conditions=(), status=0):
    space = {
        "TuningParameters": [{"Name": name, "Values": text} for name, text in parameters.items()],
        "Conditions": [{"Expression": text} for text in conditions],
    }
    path = tunefork.folder / "problem.json"
    path.write_text(json.dumps({"ConfigurationSpace": space}))
    return list(csv.DictReader(tunefork("space", path, "--list", status=status).stdout.split("\n")))


pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning")


@pytest.mark.parametrize("seed", range(10))
def test_values_are_pythons(tunefork, seed):
    rng = random.Random(seed)
    texts = (invent(rng, CONSTANTS, 3) for _ in itertools.count())
    usable = (text for text in texts if python(text) is not None and abs(python(text)) < 2**62)
    chosen = {f"p{i}": text for i, text in enumerate(itertools.islice(usable, 250))}
    # str() shows the type as well as every digit.
    [row] = listing(tunefork, {name: f"['is ' + str({text})]" for name, text in chosen.items()})
    for name, text in chosen.items():
        assert row[name] == f"is {python(text)}", text


@pytest.mark.parametrize("seed", range(30))
def test_conditions_keep_what_python_keeps(tunefork, seed):
    rng = random.Random(seed)
    values = {"a": [0, 1, 2, 5], "b": [-2, 1, 3], "c": [0.5, 2.0], "d": [4], "e": [3, 0, 1]}
    conditions = [invent(rng, [*values, *values, "1", "2"], 3) for _ in range(2)]
    points = (dict(zip(values, row, strict=True)) for row in itertools.product(*values.values()))
    valid = [point for point in points if all(python(text, **point) for text in conditions)]
    lists = {name: str(items) for name, items in values.items()}
    rows = listing(tunefork, lists, conditions, status=0 if valid else 2)
    expected = sorted(tuple(map(str, point.values())) for point in valid)
    assert sorted(tuple(row.values()) for row in rows) == expected, conditions
