"""Classes by name. A model file names the classes that it needs, and holds no code."""

from importlib import import_module
from typing import Any, ClassVar, Self

CLASSES: dict[str, type[Any]] = {}


class Registered:
    """Each subclass is known by its `saved_name` from the moment that it is defined."""

    saved_name: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        name, is_ours = cls.__name__, cls.__module__.startswith("rulenet.")
        if not is_ours and name in import_module("rulenet").__all__:
            name = f"{cls.__module__}.{name}"  # Ours keeps the plain name.
        cls.saved_name, CLASSES[name] = name, cls

    @classmethod
    def subclass_named(cls, name: str) -> type[Self]:
        """Find a subclass. Ours are imported on demand, and users' never are."""
        package = import_module("rulenet")
        found = getattr(package, name) if name in package.__all__ else CLASSES.get(name)
        if not (isinstance(found, type) and issubclass(found, cls)):
            raise ValueError(f"it needs the class {name!r}: define or import it first")
        return found
