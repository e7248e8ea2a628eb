"""Works out which of a role's steps belong to which item of a list."""

from collections import Counter
from collections.abc import Sequence

from .steps import Step
from .values import holds, leaves, notable, text_of

MANY = 4


class Items:
    """The items that one role handles in one turn. All the steps of a lane belong to one item."""

    def __init__(self, steps: Sequence[Step]) -> None:
        units: dict[object, list[Step]] = {}
        for step in steps:
            units.setdefault(step.lane or step, []).append(step)
        values = [_values_of(unit) for unit in units.values()]
        times = Counter(value for own in values for value in own)
        self.units = [
            (unit, [value for value in own if times[value] == min(map(times.__getitem__, own))])
            for unit, own in zip(units.values(), values, strict=True)
        ]
        """For each item, its steps and the values that distinguish it from the other items."""

    def steps_of(self, item: str) -> list[Step]:
        def is_about(value: str) -> bool:
            return (value in item and holds(item, value)) or (item in value and holds(value, item))

        about = (unit for unit, values in self.units if not values or any(map(is_about, values)))
        return sorted((step for unit in about for step in unit), key=lambda step: step.number)


def _values_of(unit: Sequence[Step]) -> list[str]:
    given = (text_of(leaf) for step in unit if step.call for _, leaf in leaves(step.call.arguments))
    written = (value for step in unit for value in [*notable(step.text), step.text])
    return list(dict.fromkeys(filter(None, [*given, *written])))


def listed_by(steps: Sequence[Step]) -> list[str]:
    """Return the items if these steps include many parallel calls, or else an empty list."""
    like = [step for step in steps if (step.is_item or step.lane) and step.call]
    units = [(unit, values) for unit, values in Items(like).units if values]
    copied = {use.text for step in like for use in step.uses}
    items = [next((value for value in values if value in copied), "") for _, values in units]
    return list(dict.fromkeys(items)) if len(set(items)) >= MANY and all(items) else []
