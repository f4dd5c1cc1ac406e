"""Days, as the store has them: UTC, in ISO form, which sorts."""

from datetime import UTC, date, datetime

NEVER = "9999"


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def shifted(day: str, days: int) -> str:
    number = date.fromisoformat(day).toordinal() + days
    return date.fromordinal(min(max(number, 1), date.max.toordinal())).isoformat()
