"""Records: classes with named, typed fields.

To the type checker a record is a keyword-only dataclass. It is not one at run time, because importing
`dataclasses` and generating each class's methods would double the time that a hook takes.
"""

from typing import Any, ClassVar, TypeVar, dataclass_transform


@dataclass_transform(kw_only_default=True)
class Record:  # noqa: PLW1641 (a record can change, so it has no hash)
    """A subclass declares its fields by annotation. Defaults are class attributes, so must be immutable."""

    _names: ClassVar[dict[str, None]] = {}  # a set that keeps its order
    _required: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        cls._names = cls._names | dict.fromkeys(cls.__annotations__)
        cls._required = frozenset(name for name in cls._names if not hasattr(cls, name))

    def __init__(self, /, **values: Any) -> None:
        given = values.keys()
        if not given <= self._names.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(given - self._names.keys())!r}")
        if not given >= self._required:
            raise TypeError(f"{type(self).__name__} needs the field {min(self._required - given)!r}")
        self.__dict__ = values

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and fields(self) == fields(other)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({values})"


AnyRecord = TypeVar("AnyRecord", bound=Record)


def replace(record: AnyRecord, /, **changes: object) -> AnyRecord:
    """Return a copy of the record with some fields changed."""
    return type(record)(**(vars(record) | changes))


def fields(record: Record) -> dict[str, Any]:
    """Return every field of the record, defaults included. Suits `json.dumps(default=fields)`."""
    return {name: getattr(record, name) for name in record._names}


def required_fields(record_type: type[Record]) -> frozenset[str]:
    """The names of the fields that have no default."""
    return record_type._required
