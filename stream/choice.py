"""Which sessions a command is about, as the user put it."""

from dataclasses import dataclass
from datetime import date

from schemas.errors import UsageError

LATEST = "latest"


@dataclass(frozen=True)
class Choice:
    """Every part that is given narrows the choice. With none given, it is false."""

    sessions: tuple[str, ...] = ()
    meeting: int | None = None
    year: int | None = None
    race: str | None = None
    start_date: date | None = None
    end_date: date | None = None  # inclusive

    def __post_init__(self) -> None:
        if self.start_date and self.end_date and self.start_date > self.end_date:
            raise UsageError("--start-date is after --end-date.")

    def __bool__(self) -> bool:
        return self != Choice()

    def includes_day(self, day: date) -> bool:
        return (self.start_date or day) <= day <= (self.end_date or day)
