"""The currency around a number, and the minus of accounts."""

import re

# Amounts in these are written with a decimal point, or with no decimals, so ¥1,200 is twelve hundred.
WITH_POINT = frozenset({"$", "US$", "USD", "£", "GBP", "¥", "元", "CNY", "₩", "KRW", "₹", "INR"})
# Shift_JIS keeps the yen sign where ASCII has the backslash.
_SAME = {"円": "¥", "JPY": "¥", "\\": "¥", "원": "₩", "EUR": "€", "GBP": "£", "US$": "USD", "kr.": "kr"}
_CODES = "USD EUR GBP JPY CNY CHF CAD AUD NZD HKD SGD INR KRW BRL MXN SEK NOK DKK PLN CZK ZAR"
_CURRENCY = rf"(?:US|AU?|CA?|NZ|HK|NT|MX|S|R)?\$|[£¥\u20a0-\u20c0฿円元원]|kr\.?|zł|Kč|{_CODES.replace(' ', '|')}"
# A code needs its space, since EUR42 may be a shoe.
_MONEY = (
    rf"(?P<open>[-+(▲△]?) ?(?:(?P<before>{_CURRENCY}|\\)(?:(?<![A-Za-z])| ) *)?(?P<sign>[-+(]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?)(?P<early>\))?(?: ?(?P<after>{_CURRENCY}))?(?P<close>[-)]?)"
)
_LAKHS = r"\d\d?(,\d\d)+,\d{3}(\.\d+)?"


def without_currency(text: str) -> tuple[str, str] | None:
    """The signed digits of an amount, and any currency. Brackets, as in accounts, are a minus."""
    if not (x := re.fullmatch(_MONEY, text)) or (x["before"] and x["after"]):
        return None
    signs = x["open"] + x["sign"] + (x["early"] or "") + x["close"]
    if signs not in ("", "+", "-", "()", "▲", "△"):
        return None
    digits = x["digits"].replace(",", "") if re.fullmatch(_LAKHS, x["digits"]) else x["digits"]
    currency = x["before"] or x["after"] or ""
    return "-" * (signs not in ("", "+")) + digits, _SAME.get(currency, currency)
