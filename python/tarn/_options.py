"""The loose forms that options may take, and the one that the engine wants."""

import datetime as dt
import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from tarn.errors import InvalidError

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]
Time: TypeAlias = str | dt.datetime


def as_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def as_properties(properties: Mapping[str, object]) -> dict[str, str]:
    if unset := [name for name, value in properties.items() if value is None]:
        raise InvalidError(f"the property {unset[0]} is None; remove one with ALTER TABLE ... UNSET TBLPROPERTIES")
    return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in properties.items()}


def as_instant(time: Time | None, properties: Mapping[str, str]) -> str:
    """On the clock of the table's timeline. So is a datetime without a zone."""
    if time is None or isinstance(time, str):
        return time or ""
    if not isinstance(time, dt.datetime):
        raise TypeError(f"a time is a str or a datetime, not {type(time).__name__}")
    if time.utcoffset() is not None:
        time = time.astimezone(_timeline_zone(properties))
    return f"{time:%Y%m%d%H%M%S}{time.microsecond // 1000:03}"


def _timeline_zone(properties: Mapping[str, str]) -> dt.tzinfo:
    import zoneinfo

    if properties.get("hoodie.table.timeline.timezone", "").upper() == "UTC":
        return dt.UTC
    if zone := properties.get("tarn.timeline.timezone"):
        return zoneinfo.ZoneInfo(zone)
    raise InvalidError("the table's timeline is in a local time that it does not name; give a time without a zone")
