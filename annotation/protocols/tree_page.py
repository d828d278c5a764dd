"""The page on which a tree is verified: its drawing, the differences from another tree, and its editable text."""

from html import escape
from typing import Any

from annotation.protocols import page
from annotation.protocols.base import View
from annotation.trees.comparison import differences
from annotation.trees.conll import parse_tree
from annotation.trees.drawing import draw_tree
from annotation.trees.editable import to_editable
from annotation.trees.tree import Tree

_MOST_WORDS_FITTED = 18  # a longer drawing scrolls, since shrinking it to the page would make it illegible
_STYLE = """
    .analysis .drawing { overflow-x: auto; margin: 4px 0 8px; }
    .analysis svg { display: block; max-width: none; }
    .analysis .fitted svg { max-width: 100%; height: auto; }
    .analysis p { margin: 6px 0; font-size: 15px; }
    .analysis table { border-collapse: collapse; font-size: 14px; margin-bottom: 8px; }
    .analysis th, .analysis td { padding: 2px 18px 2px 0; text-align: left; border-bottom: 1px solid #8884; }
    .correction * {
      font-family: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace !important; font-size: 13px !important;
      white-space: pre !important;
    }
    .correction textarea { field-sizing: content; width: 100%; overflow-x: auto; }
"""


def config() -> str:
    return page.view(
        page.text_field("sentence"),
        '<View className="analysis"><HyperText name="analysis" value="$analysis" inline="true"/></View>',
        page.header("Correct the analysis here, if it needs it"),
        '<View className="correction"><TextArea name="tree" toName="sentence" value="$editable" rows="16" '
        'editable="true" maxSubmissions="1" showSubmitButton="false" required="true"/></View>',
        # The text box comes filled, so without this a repeated Ctrl+Enter would pass a tree unread.
        '<View className="answers"><Choices name="verified" toName="sentence" choice="multiple" required="true">'
        f"{page.choice('yes', 'I have verified every word', '1')}</Choices></View>",
        style=_STYLE,
    )


def task_data(view: View) -> dict[str, Any]:
    tree, other = parse_tree(view["tree"]), parse_tree(view["other"])
    parts = [f"<p><b>Sent back:</b> {escape(view['note'])}</p>"] if view["note"] else []
    if view["unifying"]:
        parts += ["<p>Unify two verified trees. The text below starts as the first.</p>", _drawing(tree, other)]
        parts += [_drawing(other, tree), _table(tree, other, ("First tree", "Second tree"))]
    else:
        parts += [_drawing(tree, other), _table(tree, other, ("This tree", "The other parser"))]
    return {"sentence": view["sentence"], "analysis": "".join(parts), "editable": to_editable(tree)}


def _drawing(tree: Tree, other: Tree) -> str:
    """Inline, since Label Studio strips `data:` addresses from images."""
    fitted = " fitted" if len(tree.words) <= _MOST_WORDS_FITTED else ""
    return f'<div class="drawing{fitted}">{draw_tree(tree, other)}</div>'


def _table(tree: Tree, other: Tree, names: tuple[str, str]) -> str:
    rows = ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in differences(tree, other)]
    if not rows:
        return "<p>The two analyses are alike. Both can still be wrong.</p>"
    header = "".join(f"<th>{name}</th>" for name in ("Word", "Differs in", *names))
    return f"<table><tr>{header}</tr>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
