"""What a rule of translation is given, and what it returns."""

from collections.abc import Callable
from typing import Any

# Code for the result, or for each of several; None where the rule does not apply.
Spelled = str | tuple[str, ...] | None


class Call:
    """An operation's arguments: `call.x` is one as PyTorch has it, with tensors as fakes, and `call["x"]` as text."""

    def __init__(self, values: dict[str, Any], texts: dict[str, str], result: Any) -> None:
        self.values, self.texts, self.result = values, texts, result

    def __getattr__(self, name: str) -> Any:
        return self.values.get(name)

    def __getitem__(self, name: str) -> str:
        return self.texts[name]

    def say(self, template: str) -> str:
        return template.format_map(self.texts)


Rule = Callable[[Call], Spelled]
