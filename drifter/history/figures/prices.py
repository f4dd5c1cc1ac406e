"""List prices, from the offline table of the genai-prices package."""

from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple


class Tokens(NamedTuple):
    input: float
    written_5m: float
    written_1h: float
    read: float
    output: float

    def priced_at(self, prices: "Tokens") -> float:
        return sum(tokens * price for tokens, price in zip(self, prices, strict=True))


USUAL_PROPORTIONS = Tokens(1, 1.25, 2, 0.1, 5)  # for sharing out a bill, where the table does not know the model
_KEYS = ("input_mtok", "cache_write_mtok", "cache_write_1h_mtok", "cache_read_mtok", "output_mtok")


@cache
def list_prices(model: str, day: str, prompt_size: int) -> Tokens | None:
    """Dollars for one token of each kind. Some models charge more for all of a request whose prompt is large."""
    from genai_prices import Usage, calc_price

    provider = "aws" if "anthropic." in model else None
    then = datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC)
    try:
        table = calc_price(Usage(), model, provider_id=provider, genai_request_timestamp=then).model_price
    except LookupError:
        return None
    given, written, written_1h, read, output = (_in_tier(getattr(table, key, None), prompt_size) for key in _KEYS)
    if given is None or output is None:
        return None
    return Tokens(given, written or given, written_1h or written or given, read or given, output)


def _in_tier(price: Any, prompt_size: int) -> float | None:
    if price is None:
        return None
    reached = [tier.price for tier in getattr(price, "tiers", ()) if prompt_size > tier.start]
    return float(reached[-1] if reached else getattr(price, "base", price)) / 1e6
