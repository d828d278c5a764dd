"""How a view is stored: as the difference from its item's content, which the workspace holds once."""

from collections.abc import Mapping
from typing import Any

import orjson


def shown_part(view: Mapping[str, Any], content: Mapping[str, Any]) -> str:
    """The column `shown`: the view's fields in their order, each by its name alone if the content has the same."""
    fields: list[Any] = []
    for name, value in view.items():
        # Compared as JSON, in which 1, 1.0 and true differ.
        is_same = name in content and (value is content[name] or orjson.dumps(value) == orjson.dumps(content[name]))
        fields.append(name if is_same else (name, value))
    return orjson.dumps(fields).decode()


def view_of(shown: str, content: Mapping[str, Any]) -> dict[str, Any]:
    """What a person was shown, from the column `shown` and the item's content."""
    view = {}
    for field in orjson.loads(shown):
        if isinstance(field, str):
            view[field] = content[field]
        else:
            view[field[0]] = field[1]
    return view
