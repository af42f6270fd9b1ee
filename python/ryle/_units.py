"""Astropy's quantities: they are converted to the library's units, or refused."""

from typing import Any

# Of the arguments that have one. All others are pure numbers.
UNITS = {
    "rate": "Hz",
    "frequency": "Hz",
    "channel_spacing": "Hz",
    "sample_seconds": "s",
    "period": "s",
    "delays": "s",
    "skip": "s",
    "duration": "s",
    "dm": "pc / cm3",
}


def unit_of(values: Any) -> Any:
    """That of a quantity, a table's column, or the first in a list of those; else None."""
    if isinstance(values, list | tuple):
        return next((unit for item in values if (unit := unit_of(item)) is not None), None)
    return getattr(values, "unit", None)


def in_unit(name: str, values: Any, unit: Any = None) -> Any:
    """Plain numbers in `unit`, by default the argument's. Those without one stay as they are."""
    if unit_of(values) is None:
        return values
    if isinstance(values, list | tuple):
        return [in_unit(name, item, unit) for item in values]
    unit = UNITS.get(name, "") if unit is None else unit
    try:
        return getattr(values, "quantity", values).to_value(unit)
    except ValueError:
        wanted = str(unit) or "a pure number"
        raise TypeError(f"{name} is in {values.unit}, which does not convert to {wanted}") from None


def plain_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: in_unit(name, value) for name, value in options.items()}


def refuse_unit(name: str, array: object) -> None:
    if (unit := unit_of(array)) is not None and unit != "":
        raise TypeError(f"{name} is in {unit}, which the result would lose; give its value")
