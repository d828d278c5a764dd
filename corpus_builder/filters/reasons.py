"""The reason codes with which the filters drop a candidate."""

REASONS = {
    "thumbnail": "too small",
    "banner": "shaped like an advertising banner",
    "blank": "shows nothing",
    "portrait": "one face fills the picture",
    "advertisement": "artwork or lettering, not a photograph of a scene",
    "logo": "a mark on a plain ground",
    "placeholder": "its host serves the same file for many unrelated addresses",
    "ad_url": "from an advertising host or folder",
    "blocked_host": "from a host that you blocked",
    "near_duplicate": "a better copy is among the sentence's candidates",
    "overruled": "dropped by you",
    "surplus": "enough pictures rank higher",
    "outscored": "the model finds that enough other pictures fit the sentence better",
}


def describe(reason: str) -> str:
    """A phrase for a reason code. Other codes, such as a plug-in's, are given back as words."""
    return REASONS.get(reason, reason.replace("_", " "))
