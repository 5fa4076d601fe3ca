"""What a model file holds of a learner that has learned."""

from collections.abc import Callable
from typing import Any

from rulenet.checks import checked
from rulenet.core.population import slots_for
from rulenet.learner.engine import Engine
from rulenet.learner.state import Depth, PopulationSize, State
from rulenet.schema.schema import Schema
from rulenet.storage.file import Contents


def header_of(state: State) -> dict[str, Any]:
    """Give what the shapes of a state's arrays depend on."""
    return {
        "schema": state.schema.to_json(),
        "population_size": state.limit,
        "memory": state.schema.memory,
    }


def restored(
    contents: Contents, new_engine: Callable[[Schema, int, int], Engine]
) -> Engine:
    """Fill a new engine from a file, checking all that is read."""
    header, arrays = contents
    limit = checked("population_size", header["population_size"], PopulationSize)
    if arrays["numerosity"].shape != (slots_for(limit),):  # Before allocating.
        raise ValueError("its numerosity array does not fit its population_size")
    depth = checked("memory", header.get("memory", 0), Depth)
    engine = new_engine(Schema.from_json(header["schema"]), limit, depth)
    engine.state.fill(arrays, engine.recipe.conditions)
    if engine.recipe.check:
        engine.recipe.check(engine.state)
    return engine
