"""Give a command the study options as Typer parameters, so that none is declared a second time."""

import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer

from kinfold.study.option_values import FLAG
from kinfold.study.options import OPTIONS, Options, flag, kind_of

_LONGEST_METAVAR = 14  # a longer one squeezes every other option's help, so it goes in its own


def taking(names: Collection[str]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Decorate a command that has an `options: Options` parameter."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        def run(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in names}
            command(**arguments, options=Options.parse(given))

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in own] + list(map(_parameter, names))
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        return run

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    option = OPTIONS[name]
    kind, text = kind_of(option), option.metadata["help"]
    metavar = kind.metavar
    if len(metavar) > _LONGEST_METAVAR:
        column, _, choices = metavar.rpartition("=")
        metavar, text = f"{column}=KIND" if column else "NAME", f"{text} One of {choices.replace('|', ', ')}."
    if kind is not FLAG and option.default not in (None, ()) and not kind.repeats:
        text += f" Default: {option.default}."
    if kind.repeats:
        text += " May repeat."
    declared = typer.Option(
        flag(name),
        help=text,
        metavar=metavar or " ",
        show_default=False,
        rich_help_panel=option.metadata["group"],
    )
    holds: Any = bool if kind is FLAG else list[str] | None if kind.repeats else str | None
    default = False if kind is FLAG else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[holds, declared]
    )
