"""The page on which a tree is verified: its drawing, the differences from another tree, and its editable text.

That much works on any server. On a workspace's own, `editor.js` takes its place, and writes to the same text box.
"""

import json
from collections.abc import Mapping
from html import escape
from importlib.resources import files
from typing import Any

from annotation.errors import InputError
from annotation.kinds.showing import Control, Place, View
from annotation.pages import markup
from annotation.pages.markup import Say
from annotation.trees import labels
from annotation.trees.comparison import differences
from annotation.trees.conll import parse_tree
from annotation.trees.drawing import draw_tree
from annotation.trees.editable import read_entered, to_editable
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


def control(place: Place) -> Control:
    say = place.say
    unticked = markup.required(say("Tick the box once you have verified every word."))
    parts = [
        *place.item,
        '<View className="analysis"><HyperText name="analysis" value="$analysis" inline="true"/></View>',
        markup.header(say("Correct the analysis here, if it needs it")),
        '<View className="correction"><TextArea name="tree" toName="sentence" value="$editable" rows="16" '
        f'editable="true" maxSubmissions="1" showSubmitButton="false"{markup.required(say("It is empty."))}/></View>',
        # The text box comes filled, so without this a repeated Ctrl+Enter would pass a tree unread.
        # Its key is one that types nothing, should it be pressed in the box.
        f'<View className="answers"><Choices name="verified" toName="sentence" choice="multiple"{unticked}>'
        f"{markup.choice('yes', say('I have verified every word'), 'f2')}</Choices></View>",
        markup.help_line(say),
    ]
    return Control("\n  ".join(parts), _STYLE, is_page=True)


def task_data(view: View, say: Say) -> dict[str, Any]:
    given, other = parse_tree(view["tree"]), parse_tree(view["other"])
    entered = entered_tree(view)
    editable = to_editable(entered) if entered else view.get("entered") or to_editable(given)
    drawable = entered and all(word.head is not None and word.head <= len(entered.words) for word in entered.words)
    tree = entered if entered and drawable else given
    note = view["note"] and say("Please correct your answer: {reason}", reason=view["note"])
    parts = [f"<p><b>{escape(note)}</b></p>"] if note else []
    if view["unifying"]:
        names = say("First tree"), say("Second tree")
        parts += [f"<p>{escape(say('Unify two verified trees. You start from the first.'))}</p>"]
        parts += [_table(given, other, names, say), _drawing(given, other, names[0]), _drawing(other, given, names[1])]
    else:
        names = say("This parser"), say("The other parser")
        parts += [_drawing(tree, other), _table(given, other, names, say)]
    for_editor = {
        "trees": [to_editable(given), to_editable(other)],
        "names": names,
        "note": note,
        "schemes": {column: labels.scheme_of(column, (given, other)) for column in labels.OPTIONS},
    }
    parts.append(f'<div data-trees="{escape(json.dumps(for_editor, ensure_ascii=False))}"></div>')
    return {"analysis": "".join(parts), "editable": editable}


def entered_tree(view: View) -> Tree | None:
    """The linguist's own refused tree, if there is one that can be read."""
    try:
        return read_entered(view.get("entered", ""))
    except InputError:
        return None


def _drawing(tree: Tree, other: Tree, name: str = "") -> str:
    """Inline, since Label Studio strips `data:` addresses from images."""
    fitted = " fitted" if len(tree.words) <= _MOST_WORDS_FITTED else ""
    heading = f"<p><b>{escape(name)}</b></p>" if name else ""
    return f'{heading}<div class="drawing{fitted}">{draw_tree(tree, other)}</div>'


def _table(tree: Tree, other: Tree, names: tuple[str, str], say: Say) -> str:
    rows = ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in differences(tree, other)]
    if not rows:
        return f"<p>{escape(say('The two analyses are alike. Both can still be wrong.'))}</p>"
    header = "".join(f"<th>{escape(name)}</th>" for name in (say("Word"), say("Differs in"), *names))
    return f"<table><tr>{header}</tr>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def script(say: Say, language: str, options: Mapping[str, str]) -> str:
    """The editor, with the labels that it offers and the words that it says."""
    settings = {
        "schemes": labels.schemes(language),
        "extras": {column: labels.listed(column, options.get(name, "")) for column, name in labels.OPTIONS.items()},
        "categories": [category.split() for category in labels.NKJP_CATEGORIES],
        "style": (files(__package__) / "editor.css").read_text(encoding="utf-8"),
        "words": {
            "form": say("Word"),
            "head": say("Head"),
            "deprel": say("Relation"),
            "lemma": say("Lemma"),
            "upos": say("POS"),
            "xpos": say("Tag"),
            "feats": say("Features"),
            "undo": say("Undo"),
            "text": say("Edit as text"),
            "join": say("Join with the next word"),
            "split": say("A space splits the word."),
            "start": say("Start again from this tree"),
            "alike": say("The two analyses are alike. Both can still be wrong."),
            "differences": say("Differences: {count}"),
            "keys": say(
                "Click a word, then its head. Arrows move, typing edits, Tab finds a difference, Space takes it."
            ),
            "choose": say("Click the head of “{word}”, or type its number."),
            "root": say("Make it the root"),
            "unknown": say("No such label is known."),
            "roots": say("Exactly one word must be the root."),
            "cycle": say("The heads form a cycle: {words}"),
            "unreadable": say("This line cannot be read: {line}"),
        },
    }
    editor = (files(__package__) / "editor.js").read_text(encoding="utf-8")
    return f"((settings) => {{\n{editor}}})({json.dumps(settings)});\n"
