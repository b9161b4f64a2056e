"""Numbers as tables spell them, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

MISSING = ("", "NA")

# The typographic minus, and the full-width signs and digits of East Asian keyboards.
_TO_ASCII = {0x2212: ord("-")} | {code: code - 0xFEE0 for code in range(0xFF0B, 0xFF1A)}
_PLAIN = re.compile(r"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|inf|nan)", flags=re.I | re.A)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", flags=re.A)  # 1,234 or 1.234
_THOUSANDS_POINTS = re.compile(r"^[+-]?[1-9]\d{0,2}(?:\.\d{3})++,\d++$", flags=re.M | re.A)  # 1.234,5
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' \u00a0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?", flags=re.A)


class Ambiguous(ValueError):
    """A number whose mark may be a decimal mark or a thousands separator."""

    def __init__(self, text: str) -> None:
        whole, mark, fraction = text[:-4], text[-4], text[-3:]
        super().__init__(
            f"{text!r} is ambiguous: its mark may be a decimal mark or a thousands separator; "
            f"write {whole}{fraction} or {whole}{mark}{fraction}0"
        )


class Numerals:
    """Reads one table's numbers. Its other cells, and its separator, settle what a comma means."""

    def __init__(self, texts: Iterable[str], separator: str) -> None:
        lines = "\n".join(texts).replace("\u2212", "-")

        def shown(mark: str) -> bool:
            """Whether a cell has this mark where it cannot separate thousands."""
            pattern = rf"(?m)^[+-]?(?![1-9]\d{{0,2}}{mark}\d{{3}}$)\d*+{mark}\d++(?:[eE][+-]?\d++)?$"
            return re.search(pattern, lines) is not None

        commas = "," in lines and (shown(",") or _THOUSANDS_POINTS.search(lines) is not None)
        points = "," in lines and shown(r"\.")
        self.separator = separator
        self.sure = {".": points or not commas, ",": commas or (separator == ";" and not points)}
        # In a comma-separated file, "1,2" is more likely a list of two codes than a number.
        self.comma_is_usual = separator == ";" or (
            not points and re.search(r"(?m)^(?:-\d++|0),\d++$|^\d++,\d{4,}$", lines) is not None
        )

    def read(self, text: str) -> float:
        """NaN for a missing value. Raises ValueError for anything else that is no number."""
        if self.sure["."] and _PLAIN.fullmatch(text):
            return float(text)
        if text in MISSING:
            return float("nan")
        text = text.translate(_TO_ASCII)
        if either := _EITHER.fullmatch(text):
            if not self.sure[either[1]]:
                raise Ambiguous(text)
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        if not _PLAIN.fullmatch(plain := text.replace(",", ".")):
            raise ValueError(f"{text[:60]!r} is not a number")
        return float(plain)

    def doubts(self, column: set[str]) -> dict[str, str]:
        """Outside comma-separated files, a 1.200 among counts such as 80 and 950 may be a count too."""
        marked = {text for text in column if not text.isdecimal()}
        # A spreadsheet's own numbers come without trailing zeros.
        if self.separator == "," or not (self.separator == ";" or any(text[-1] == "0" for text in marked)):
            return {}
        if not all(map(_EITHER.fullmatch, marked)) or not any(len(text) > 1 for text in column - marked):
            return {}
        return {text: str(Ambiguous(text)) for text in marked if "." in text}
