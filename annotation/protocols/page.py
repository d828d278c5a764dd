"""Building blocks of Label Studio labelling configs."""

import html
from xml.sax.saxutils import quoteattr

from annotation.protocols.questions import Question

STYLE = """
    .subject * { font-size: 22px; line-height: 1.35; }
    .picture img { display: block; max-width: 100%; height: 46vh; object-fit: contain; margin: 8px 0; }
    .answers label { font-size: 16px; }
    .answers kbd { border: 1px solid #888; border-radius: 4px; padding: 0 6px; margin-right: 4px; font-weight: 700; }
"""


def attribute(text: str) -> str:
    """Fixed text as an attribute's value. A `$` would start a variable, so its full-width twin stands in."""
    return quoteattr(text.replace("$", "\uff04"))


def header(text: str) -> str:
    return f'<Header value={attribute(text)} size="4"/>'


def text_field(name: str) -> str:
    """Shows the task's `name` as plain text, which must not be escaped."""
    return f'<View className="subject"><Text name="{name}" value="${name}"/></View>'


def picture_field() -> str:
    """Shows the task's `picture`, as made by `picture_html`."""
    return '<View className="picture"><HyperText name="picture" value="$picture" inline="true"/></View>'


def picture_html(url: str) -> str:
    return f'<img src="{html.escape(url)}" alt="the picture to judge">'


def choices(question: Question, to_name: str) -> str:
    """A required single choice with visible keys."""
    options = []
    for index, (value, caption) in enumerate(question.choices.items()):
        key = question.keys[index : index + 1]
        label = (f"<kbd>{html.escape(key)}</kbd> " if key else "") + html.escape(caption)
        hotkey = f" hotkey={attribute(key)}" if key else ""
        options.append(f"    <Choice value={attribute(str(value))} html={attribute(label)}{hotkey}/>")
    return "\n".join(
        [
            header(question.prompt),
            '  <View className="answers">',
            f'  <Choices name={attribute(question.name)} toName="{to_name}" choice="single-radio" required="true">',
            *options,
            "  </Choices></View>",
        ]
    )


def view(*parts: str, style: str = "") -> str:
    """A whole config."""
    body = "".join(f"  {part}\n" for part in parts)
    return f"<View>\n  <Style>{STYLE}{style}  </Style>\n{body}</View>\n"
