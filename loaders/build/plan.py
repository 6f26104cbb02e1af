"""What a build must do, from what the last one saw and what there is now."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import msgspec


@dataclass(frozen=True)
class Record:
    """The inputs that the built tables are known to reflect. The default is: none."""

    code: str = ""  # models, macros, schemas and variables
    seeds: dict[str, str] = field(default_factory=dict)
    audit: str = ""  # set only when every partition is built
    partitions: dict[str, str] = field(default_factory=dict)  # "" while one is being rebuilt

    @classmethod
    def decode(cls, text: str | None) -> "Record":
        return msgspec.json.decode(text, type=cls) if text else cls()

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


@dataclass(frozen=True)
class Step:
    """One run of `dbt build`."""

    scope: list[str] | None  # the partitions to rebuild; None for all
    select: str | None = None
    full_refresh: bool = False

    def __str__(self) -> str:
        names = self.scope or []
        listed = ", ".join(names) if 0 < len(names) <= 5 else f"{len(names)} partitions"
        return (self.select or "every model") + ("" if self.scope is None else f" for {listed}")

    @property
    def typed_scope(self) -> list[int | str] | None:
        if self.scope is None:
            return None
        return [int(name) if name.isdecimal() else name for name in self.scope]


def plan(
    last: Record,
    now: Record,
    chosen: Collection[str] | None,
    full_refresh: bool,
    select: str | None,
) -> tuple[Record, list[Step], Record]:
    """What to record before starting, in case we fail; the steps; and what to record after."""
    known = last.partitions.keys() | now.partitions.keys()
    if last.code != now.code or (full_refresh and chosen is None):
        # Tables may change shape, so they start again, with all that they held before.
        everything = Step(None, select and f"+{select}".replace(" ", " +"), full_refresh=True)
        return Record(), [everything], Record() if select else now
    dirty = {name for name in known if last.partitions.get(name) != now.partitions.get(name)}
    scope = dirty if chosen is None else set(chosen)
    if select and not scope:
        scope = known  # nothing is new, so the user wants those models run again
    during = replace(last, audit="", partitions=last.partitions | dict.fromkeys(scope, ""))
    steps = [Step(sorted(scope), select)]
    if select:
        return during, steps, during
    if changed := [seed for seed in now.seeds if last.seeds.get(seed) != now.seeds[seed]]:
        during = replace(during, seeds={})
        steps.append(Step(None, " ".join(f"{seed}+" for seed in changed)))
    built = {name: last.partitions[name] for name in last.partitions.keys() - scope}
    built |= {name: now.partitions[name] for name in scope & now.partitions.keys()}
    return during, steps, replace(now, audit="" if dirty - scope else now.audit, partitions=built)
