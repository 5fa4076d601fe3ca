"""Shows all of a model's parameters in the reference, with their defaults.

They are dataclass fields, spread over base classes, which mkdocstrings does not find.
"""

import inspect

import griffe

import rulenet as rn
from rulenet.conditions.network.representation import NetworkParameters
from rulenet.systems.control.predicting import ControlParameters, IntervalParameters

# XCS declares the fields of these classes again, in place of inheriting them.
BORROWED = ControlParameters, IntervalParameters, NetworkParameters
SHARED = {
    "population_size": "The most rules.",
    "memory": "How many steps back rules see.",
    "random_state": "The seed.",
}


class Parameters(griffe.Extension):
    def on_package(self, *, pkg, **_):
        for name in rn.__all__:
            kind, shown = getattr(rn, name), pkg[name].final_target
            if inspect.isclass(kind) and rn.Learner in kind.__mro__[1:]:
                text = inspect.getdoc(kind).partition("Attributes:")[0]
                shown.docstring = griffe.Docstring(f"{text}\n\n{table(kind)}")
            elif name.startswith("RuleNet"):
                shown.set_member("__init__", constructor(kind))


def defaults(kind):
    parameters = inspect.signature(kind).parameters
    return {name: repr(each.default) for name, each in parameters.items()}


def constructor(kind):
    keyword = griffe.ParameterKind.keyword_only
    parameters = (
        griffe.Parameter(name, kind=keyword, default=default)
        for name, default in defaults(kind).items()
    )
    return griffe.Function("__init__", parameters=griffe.Parameters(*parameters))


def table(kind):
    """A learner has too many parameters for a signature."""
    meanings = dict(SHARED)
    for source in *BORROWED, *reversed(kind.__mro__):
        meanings |= attributes(source)
    rows = (f"| `{n}` | `{v}` | {meanings[n]} |" for n, v in defaults(kind).items())
    return "\n".join(["| Parameter | Default | Meaning |", "|---|---|---|", *rows])


def attributes(kind):
    sections = griffe.Docstring(kind.__doc__ or "").parse("google", warnings=False)
    return {
        each.name: " ".join(each.description.split())
        for section in sections
        if section.kind == griffe.DocstringSectionKind.attributes
        for each in section.value
    }
