"""The look of the best-match page."""

from collections.abc import Callable
from typing import Any

from annotation.protocols import page
from annotation.protocols.base import Values


def config() -> str:
    return page.view(
        page.text_field("sentence"),
        '<Choices name="best" toName="sentence" value="$options" choice="single-radio" layout="inline"'
        ' required="true"/>',
    )


def task_data(shown: list[tuple[str, int]], image_url: Callable[[str], str]) -> dict[str, Any]:
    """The page's variables, given each image's SHA-256 and its position in search order, in the order shown."""
    options = [
        {"value": image, "position": position, "hotkey": str(key), "html": page.picture_html(image_url(image))}
        for key, (image, position) in enumerate(shown, 1)
    ]
    return {"options": [*options, {"value": "none", "hotkey": "0", "html": "None of these"}]}


def flags(values: Values, shown: list[str]) -> list[tuple[str, str]]:
    """The reported images among those shown, each with its reason."""
    return [(image, "flagged") for image in shown if image in values.get("flag", [])]
