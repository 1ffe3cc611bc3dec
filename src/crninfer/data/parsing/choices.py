"""What the user says about a table's columns, which overrules what the reader would make of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from crninfer.data.parsing.block import Block
from crninfer.data.parsing.headings import Role, parse_heading
from crninfer.errors import InputError, nearest

COLUMNS = "columns"  # as `run` or `species`: each column of values is one
_ROLES: dict[str, Role] = {
    "ignore": "ignored",
    "time": "time",
    "run": "run",
    "species": "key",
    "condition": "condition",
}


@dataclass
class Choices:
    names: dict[str, list[str]]  # by option
    _found: set[tuple[str, str]] = field(default_factory=set)
    _seen: dict[str, None] = field(default_factory=dict)

    def one(self, option: str) -> str | None:
        return next(iter(self.names[option]), None)

    def takes(self, option: str, *names: str) -> bool:
        """Whether an option holds one of these names, which then counts as found."""
        self._seen |= dict.fromkeys(names)
        found = {(option, name) for name in self.names[option] if name in names}
        self._found |= found
        return bool(found)

    def mark(self, block: Block, options: Iterable[str] = _ROLES, positions: bool = True) -> None:
        """Give the chosen columns their roles."""
        for option in options:
            role = _ROLES[option]
            for name in self.names[option]:
                for j in self._columns(block, option, name, positions):
                    if block.roles.get(j, role) != role:
                        block.refuse(f"it is the {block.roles[j]} column, so --{option} cannot name it.", j)
                    if role != "condition" or block.heading(j).role not in ("temperature", "pH"):
                        block.roles[j] = role
                    self._found.add((option, name))

    def _columns(self, block: Block, option: str, name: str, positions: bool) -> list[int]:
        """A number is a position, but compounds go by numbers too, so for those the heading comes first."""
        self._seen |= dict.fromkeys(block.headings)
        headed = [j for j, text in enumerate(block.headings) if name in (text, parse_heading(text).name)]
        if not positions or option == "ignore" or not name.isdecimal() or (headed and option == "condition"):
            return headed
        return [int(name) - 1] if 1 <= int(name) <= len(block.headings) else headed

    def require_found(self, source: str) -> None:
        for option, names in self.names.items():
            for name in names:
                if (option, name) not in self._found and name != COLUMNS:
                    purpose = "to ignore" if option == "ignore" else f"for --{option}"
                    hint = nearest(name, list(self._seen))
                    raise InputError(f"{source}: there is no column {name!r} {purpose}.{hint}")
