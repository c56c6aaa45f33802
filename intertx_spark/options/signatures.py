"""Shows declared options in a function's signature and docstring, where `help` and notebooks look for them.

Editors and type checkers do not run this code. scripts/write_options_page.py copies its result into stubs for them.
"""

from collections.abc import Callable, Container
from dataclasses import fields
from inspect import Parameter, getdoc, signature
from textwrap import fill
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def takes_options(declarations: type, only: Container[str] | None = None) -> Callable[[Function], Function]:
    """For a function whose last parameter is `**options`. It changes how the function is described, not how it runs."""

    def describe(function: Any) -> Any:
        parameters, section = list(signature(function).parameters.values())[:-1], "Other Parameters\n----------------"
        for declared in fields(declarations):
            if only is None or declared.name in only:
                accepts, default = declared.metadata["kind"].accepts, declared.metadata["default"]
                keyword = Parameter(declared.name, Parameter.KEYWORD_ONLY, annotation=f"{accepts} | None")
                parameters.append(keyword.replace(default=None if default in ((), {}) else default))
                meaning = fill(declared.metadata["help"], 100, initial_indent="    ", subsequent_indent="    ")
                section += f"\n{declared.name} : {accepts}\n{meaning}"
        function.__signature__ = signature(function).replace(parameters=parameters)
        function.__doc__ = f"{getdoc(function)}\n\n{section}"
        return function

    return describe
