"""Tuning inside a running application."""

import ctypes as c
import json
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from ._library import Handle, call, encode, fetch, lib, take_diagnostic, take_text
from ._tuner import spell, warn_caller
from ._values import Config, read_config, to_value, to_values
from .errors import InvalidError
from .problem import Problem
from .tuning import using


class _Session:
    """The library's online tuner, which must not be destroyed under another thread's call."""

    def __init__(self) -> None:
        self._address = fetch("online_create")
        self._users = 0
        self._changed = threading.Condition()
        self.problems = ExitStack()

    def __enter__(self) -> int:
        with self._changed:
            if not self._address:
                raise InvalidError("the online tuner has been closed")
            self._users += 1
            return self._address

    def __exit__(self, *_exception: object) -> None:
        with self._changed:
            self._users -= 1
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            address, self._address = self._address, 0
            self._changed.wait_for(lambda: not self._users)
        lib.tfk_online_destroy(address)
        self.problems.close()


class Online:
    """The regions of one application. What they learn is saved every few seconds and at the end.

    `settings` are `application`, `device`, `db`, `mode`, `calls`, `risk`, `overhead`, `contexts`
    and `seed`. Any thread may use the tuner and its regions.
    """

    def __init__(self, **settings: object) -> None:
        self._session = _Session()
        self._close = weakref.finalize(self, self._session.close)
        with self._session as online:
            for name, text in spell(settings):
                call("online_set", online, name, text)

    def region(
        self,
        name: str,
        choices: Mapping[str, Iterable[object] | str],
        constraints: Iterable[str] | str = (),
        default: Mapping[str, object] | None = None,
    ) -> "Region":
        """Declares a piece of the application. A parameter's default is its first value."""
        declared = Handle(fetch("choices_create"), "choices_destroy")
        for parameter, values in choices.items():
            if isinstance(values, str):
                call("choices_add_list", declared, encode(parameter), values)
            else:
                items = to_values(values)
                call("choices_add", declared, encode(parameter), items, len(items))
        for constraint in [constraints] if isinstance(constraints, str) else constraints:
            call("choices_constrain", declared, encode(constraint))
        for parameter, value in (default or {}).items():
            call("choices_set_default", declared, encode(parameter), to_value(value))
        with self._session as online:
            region = Region(self, fetch("region_declare", online, encode(name), declared))
        warn_caller(self._diagnostics())
        return region

    def kernel(self, problem: Problem) -> "KernelRegion":
        """Tunes an attached problem as it is run. Candidates are checked in the background."""
        with self._session as online, ExitStack() as stack, problem._guard.raising():
            region = fetch("region_declare_kernel", online, stack.enter_context(using(problem)))
            self._session.problems.push(stack.pop_all())
        return KernelRegion(self, region, problem)

    def summary(self) -> dict[str, Any]:
        """The regions, their contexts and what has been learnt of them."""
        with self._session as online:
            return dict(json.loads(take_text(fetch("online_summary", online))))

    def save(self) -> None:
        with self._session as online:
            call("online_save", online)

    def close(self) -> None:
        """Saves, and ends the regions."""
        messages = self._diagnostics() if self._close.alive else []
        self._close()
        warn_caller(messages)

    def _diagnostics(self) -> list[str]:
        with self._session as online:
            return list(iter(lambda: take_diagnostic(online), None))

    def __enter__(self) -> "Online":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


class Region:
    """Made by `Online.region`. Each context and each size has an optimum of its own."""

    def __init__(self, online: Online, address: int) -> None:
        self._online = online
        self._address = address

    @contextmanager
    def call(self, context: str | None = None, size: float = 0) -> Iterator[Config]:
        """Gives a configuration and times the block. One that raises teaches nothing."""
        config, ticket = self.begin(context, size)
        try:
            yield config
        except BaseException:
            with self._online._session:
                lib.tfk_region_cancel(self._address, ticket)
            raise
        self.end(ticket)

    def begin(self, context: str | None = None, size: float = 0) -> tuple[Config, int]:
        """A configuration, and the ticket for `end`."""
        ticket, label = c.c_uint64(), encode(context) if context else None
        with self._online._session:
            config = lib.tfk_region_begin(self._address, label, float(size), c.byref(ticket))
            return read_config(config), ticket.value

    def end(self, ticket: int, cost_ms: float | None = None) -> None:
        """Finishes a call, whose cost is by default the time since it began. Infinity means that
        the configuration failed and must not be given again."""
        with self._online._session:
            if cost_ms is None:
                lib.tfk_region_end(self._address, ticket)
            else:
                lib.tfk_region_report(self._address, ticket, float(cost_ms))


class KernelRegion:
    """Made by `Online.kernel`."""

    def __init__(self, online: Online, address: int, problem: Problem) -> None:
        self._online = online
        self._address = address
        self._problem = problem

    def run(self) -> Config:
        """Runs the kernel once on the attached arrays, waits, and returns what was run."""
        with self._online._session, self._problem._guard.raising():
            self._problem._arguments.settle()
            return read_config(fetch("region_run", self._address))
