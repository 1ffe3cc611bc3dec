"""Sums of money as people write them: `$30`, `30 €`, `USD 1,200.50`."""

import re

# A sign, perhaps after its country (US$, R$), or a common code. Any three letters could be a unit.
_CURRENCY = (
    r"[A-Z]{0,3}[$£¥€₹₩₽₺₪]|(?i:USD|EUR|GBP|CHF|JPY|CNY|RMB|CAD|AUD|NZD|INR|SEK|NOK|DKK|PLN|euros?|kr\.?|zł)"
)
_SIGNED = re.compile(rf"({_CURRENCY})\s*([-+\d.,].*)|(.*[\d.,–-])\s*({_CURRENCY})")
_SAME = {"USD": "$", "US$": "$", "EUR": "€", "EURO": "€", "EUROS": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_POINT_IS_DECIMAL = ("$", "£", "¥", "₹")  # where these come before the number


def split_currency(text: str) -> tuple[str, str]:
    """The number and the currency, which may be ''. `30.-` and `30,–` are whole sums."""
    found = _SIGNED.fullmatch(text)
    amount, sign = (found[2] or found[3], (found[1] or found[4]).upper()) if found else (text, "")
    return re.sub(r"(?<=\d)[.,][-–]$", "", amount), _SAME.get(sign, sign)


def plain_amounts(cells: list[str]) -> list[str | None]:
    """Each cell without its currency; None for one such as `1.200 €` whose mark nothing explains."""
    parts = [split_currency(cell) for cell in cells]
    shown = {mark for amount, _ in parts for mark in re.findall(r"([.,])\d\d?$", amount)}
    plain: list[str | None] = []
    for cell, (amount, sign) in zip(cells, parts):
        if sign and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", amount):
            decimal = shown or ({"."} if sign in _POINT_IS_DECIMAL and not cell[0].isdigit() else set())
            # A fourth decimal leaves no doubt that the mark is decimal.
            settled = amount + "0" if amount[-4] in decimal else amount[:-4] + amount[-3:]
            plain.append(settled if len(decimal) == 1 else None)
        else:
            plain.append(amount)
    return plain
