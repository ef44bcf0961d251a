"""A cache for what is dear to build, and too big to keep by the ten thousand."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import cast
from weakref import WeakValueDictionary


def shared[Builder: Callable[..., object]](latest: int) -> Callable[[Builder], Builder]:
    """It has the latest results, and any that are still in use, as all those of a large import are."""

    def decorate(build: Builder) -> Builder:
        in_use: WeakValueDictionary[Hashable, object] = WeakValueDictionary()

        @lru_cache(maxsize=latest)
        @wraps(build)
        def find(*arguments: Hashable) -> object:
            return in_use.get(arguments) or in_use.setdefault(arguments, build(*arguments))

        return cast("Builder", find)

    return decorate
