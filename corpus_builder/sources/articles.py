"""The first sentence of a news article, less its dateline."""

import re

from corpus_builder.language import sentences

_OPENING_CHARACTERS = 12_000  # more than the longest usable sentence
_AGENCIES = (
    "AAP|AFP|ANI|ANSA|AP|APA|Bloomberg|BUSINESS WIRE|CNA|CNN|dpa|dpa-AFX|EFE|epd|GLOBE NEWSWIRE|IANS|IAR|Interfax|KNA|"
    "Kyodo|PAP|PRNewswire|PTI|Reuters|sda|SID|TASS|UPI|Xinhua|Yonhap"
)
_DASH = r"(?:\s*(?:--+|[–—―])\s*|\s+[-_]\s+)"
_DATELINE = re.compile(
    rf"(?P<place>[^()\n–—:]{{0,80}}?)\s*"
    rf"(?:[(/](?P<agency>[^\W\d][\w .&/-]{{1,30}})[)/](?P<dash>\s*(?:--+|[–—―_:-]))?\s*|{_DASH}|(?P<colon>:\s+))"
)
_KNOWN_AGENCY = re.compile(rf"\b(?:{_AGENCIES})\b", re.IGNORECASE)
_CAPITALS = re.compile(r"[^\W\d_]{2}[^,]*")
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_ABBREVIATION = re.compile(r"\b(?:\w\.\w|[A-Z][a-z]{1,4}|corp|inc|co|ltd|jr)\.$")
_CLOCK = re.compile(r"\b[ap]\.m\.$")
_DAY_OR_ZONE = re.compile(r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[A-Z]{1,2}T)\b|\(")


def _is_place(text: str) -> bool:
    """Whether the text is names and a date, such as "Rio de Janeiro, 3 maja", and no clause."""
    return sum(word.islower() for word in text.split()) <= 1


def _is_capitalised_place(text: str) -> bool:
    city = _CAPITALS.match(text.removeprefix("Mc"))
    return bool(city and city[0].isupper()) and _is_place(text)


def strip_dateline(text: str) -> str:
    """The text after an opening such as "PARIS, May 3 (Reuters) - ", or all of it if it has none."""
    found = _DATELINE.match(text)
    if not found:
        return text
    place, rest = found["place"], text[found.end() :]
    goes_on = rest[:1].islower()  # as in "NASA - the space agency - said"
    if found["agency"]:
        known = bool(_KNOWN_AGENCY.search(found["agency"])) and _is_place(place)
        if found["dash"]:
            return rest if known or (not goes_on and _is_capitalised_place(place)) else text
        return rest if known and not goes_on and rest[:1] not in ",.;" else text
    if found["colon"] and len(place) < 5:  # "FBI: ..." names who speaks
        return text
    return rest if _is_capitalised_place(place) and not goes_on else text


def first_sentence(article: str, language: str) -> str:
    """The first sentence of the first paragraph that holds more than a dateline."""
    for paragraph in _PARAGRAPH_BREAK.split(article.lstrip()[:_OPENING_CHARACTERS], maxsplit=3):
        if found := sentences(strip_dateline(" ".join(paragraph.split()) + " "), language):
            length = next((n for n in range(1, len(found)) if not _continues(found[n - 1], found[n])), len(found))
            return " ".join(found[:length])
    return ""


def _continues(before: str, after: str) -> bool:
    """Whether the splitter stopped at an abbreviation that news leads are full of, as in "at 5 p.m. Monday"."""
    if _CLOCK.search(before) and _DAY_OR_ZONE.match(after):
        return True
    return after[0].islower() and bool(_ABBREVIATION.search(before))
