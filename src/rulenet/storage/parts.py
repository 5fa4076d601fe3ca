"""Parts of a learner that users write. A file holds their names and parameters only."""

import ast
from contextlib import suppress
from typing import Any

from rulenet.storage.registry import CLASSES, Registered


class OwnPart(Registered):
    """Parts are equal if they are of one class, and have the same parameters."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OwnPart) and to_json(self) == to_json(other)

    def __hash__(self) -> int:
        return hash(self.saved_name)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}


def to_json(parameter: Any) -> Any:
    """Write the value of any parameter of a learner."""
    if isinstance(parameter, OwnPart):
        return {"class": parameter.saved_name, "parameters": parameter.get_params()}
    return parameter


def from_json(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    return OwnPart.subclass_named(saved["class"])(**saved.get("parameters", {}))


def from_text(text: str) -> Any:
    """Make the part that `Name` or `Name(size=3)` stands for. Other text stays text."""
    kind = CLASSES.get(text.partition("(")[0], object)
    if not issubclass(kind, OwnPart):
        return text
    with suppress(SyntaxError):
        call = ast.parse(text if "(" in text else f"{text}()", mode="eval").body
        if isinstance(call, ast.Call) and not call.args:
            given = {str(k.arg): ast.literal_eval(k.value) for k in call.keywords}
            try:
                return kind(**given)
            except TypeError as error:
                raise ValueError(f"cannot make {text}: {error}") from None
    raise ValueError(f"write a part as Name(parameter=value), not as {text!r}")
