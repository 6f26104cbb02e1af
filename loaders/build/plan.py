"""What a build must do, from what the last one saw and what there is now."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import msgspec

_REBUILDING = ""  # equal to no digest, so a build that dies leaves it due


@dataclass(frozen=True)
class Record:
    """Digests of the inputs that the built tables are known to reflect. The default is: none."""

    shared: str = ""  # what any model may depend on: macros, schemas, variables
    nodes: dict[str, str] = field(default_factory=dict)  # each model and seed
    partitions: dict[str, str] = field(default_factory=dict)
    audit: str = ""  # of the whole audit; set only when nothing at all is due

    @classmethod
    def decode(cls, text: str | None) -> Record:
        return msgspec.json.decode(text, type=cls) if text else cls()

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


@dataclass(frozen=True)
class Step:
    """One run of `dbt build`."""

    scope: list[str] | None  # the partitions to replace; None makes the tables afresh
    select: str | None = None
    exclude: str | None = None

    def __str__(self) -> str:
        models = self.select or ("the unchanged models" if self.exclude else "every model")
        if self.scope is None:
            return models
        few = 0 < len(self.scope) <= 5
        return f"{models} for {', '.join(self.scope) if few else f'{len(self.scope)} partitions'}"

    @property
    def is_whole(self) -> bool:
        return not (self.select or self.exclude)

    @property
    def typed_scope(self) -> list[int | str] | None:
        if self.scope is None:
            return None
        return [int(name) if name.isdecimal() else name for name in self.scope]


@dataclass(frozen=True)
class Plan:
    during: Record  # to record before the first step, in case we fail
    steps: list[Step]
    after: Record


def plan(
    last: Record,
    now: Record,
    chosen: Collection[str] | None,
    full_refresh: bool,
    select: str | None,
) -> Plan:
    """Chosen partitions are always rebuilt whole, so `full_refresh` adds nothing to them."""
    afresh = full_refresh and chosen is None
    if last.shared != now.shared or last.nodes.keys() - now.nodes.keys() or (afresh and not select):
        return Plan(Record(), [Step(None)], now)

    changed = sorted(name for name in now.nodes if last.nodes.get(name) != now.nodes[name])
    known = last.partitions.keys() | now.partitions.keys()
    dirty = {name for name in known if last.partitions.get(name) != now.partitions.get(name)}
    scope = dirty if chosen is None else set(chosen)
    during = Record(
        last.shared,
        last.nodes | dict.fromkeys(changed, _REBUILDING),
        last.partitions | dict.fromkeys(scope & dirty, _REBUILDING),
    )
    # A changed model's table may have another shape, so it and its dependants start again, last.
    dependants = [f"{name}+" for name in changed]
    exclude = " ".join(dependants) or None
    if select:
        steps = [Step(None if afresh or not scope else sorted(scope), select, exclude)]
        both = [f"{one},{other}" for one in select.split() for other in dependants]
        return Plan(during, steps + ([Step(None, " ".join(both))] if both else []), during)

    steps = [Step(sorted(scope), None, exclude)] if scope else []
    steps += [Step(None, exclude)] if exclude else []
    built = {name: last.partitions[name] for name in last.partitions.keys() - scope}
    built |= {name: now.partitions[name] for name in scope & now.partitions.keys()}
    return Plan(
        during, steps, replace(now, partitions=built, audit="" if dirty - scope else now.audit)
    )
