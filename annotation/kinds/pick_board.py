"""The page of a task that only picks among a list of pictures: a board that fills the screen.

A config can run no script, so enlarging is a choice too, and the style sheet reacts to it.
"""

from annotation.kinds.base import EQUAL, NONE, Question, missing
from annotation.kinds.showing import Control, Place
from annotation.pages import flagging, markup

CLASH = "You have flagged the image that you chose. Choose another, or 0 for none."
PICTURE_KEYS = "123456789qwetasfgxcvyiojklnm"  # none that the page or Label Studio uses otherwise
EXTRA_KEYS = {NONE: "0", EQUAL: "h"}
# The candidates and their flags are two grids of one shape, laid over each other.
_STYLE = """
    .page { display: flex; flex-direction: column; height: calc(100vh - 125px); min-height: 460px; }
    .board { position: relative; flex: 1; margin: 8px 0; }
    .board .lsf-choices { position: absolute; inset: 0; display: grid; grid-template-columns: repeat(3, 1fr);
      grid-auto-rows: minmax(0, 1fr); gap: 10px; margin: 0; align-items: stretch; }
    .board .lsf-choice { position: relative; margin: 0; }
    .board label { position: absolute; margin: 0; }
    .board .lsf-hint { display: none; }
    .candidates label { inset: 0; align-items: center; justify-content: center; border-radius: 8px;
      background: #8882; font-size: 22px; }
    .candidates label:has(:checked) { outline: 5px solid #36c; background: #36c3; }
    .candidates .ant-radio { position: absolute; opacity: 0; }
    .candidates img { position: absolute; inset: 0; width: 100%; height: 100%; object-fit: contain; }
    .board .candidates kbd { position: absolute; top: 8px; left: 8px; z-index: 1; min-width: 40px; font-size: 26px;
      line-height: 40px; }
    .board .candidates label:has(:checked) kbd { background: #36c; }
    .flags { pointer-events: none; }
    .flags .lsf-choices::after { content: ""; }
    .flags label { right: 6px; bottom: 6px; padding: 0 0 0 6px; border-radius: 5px; background: #000a;
      min-height: 0; line-height: 26px; pointer-events: auto; }
    .flags label * { color: #fff; line-height: 26px; }
    .flags label:has(:checked) { background: #c22; }
    .tools { display: flex; flex-wrap: wrap; align-items: center; gap: 0 20px; min-height: 32px; }
    .tools .lsf-choices, .tools .help { margin: 0; flex-wrap: nowrap; }
    .tools label { align-items: center; padding-right: 12px; }
    .clash { display: none; }
    .clash * { margin: 0 !important; color: #c22 !important; font-size: 17px !important; }
    .page:has(.flags :checked) .help { display: none; }
    .page:has(.zoom :checked) .candidates .lsf-choice:has(:checked):has(img) { position: absolute; inset: 0; z-index: 2;
      width: auto; border-radius: 8px; background: #222; }
    @media (max-width: 600px) { .candidates label { font-size: 17px; } }
    @media (orientation: portrait) { .board .lsf-choices { grid-template-columns: repeat(2, 1fr); } }
"""


def control(question: Question, place: Place) -> Control:
    say, anchor, slots = place.say, place.anchor, range(1, len(PICTURE_KEYS) + 1)
    clashes = ", ".join(f"{flagging.flagged(n)}:has(.ant-radio-wrapper-checked img.p{n}) .clash" for n in slots)
    has_none = NONE in question.choices
    unanswered = say("Choose an image, or 0 for none.") if has_none else missing(question, say)
    above = list(place.item)
    if question.prompt not in ("", question.name):
        above.append(markup.box("prompt", markup.header(question.prompt, "prompt_1")))
    candidates = (
        f'<Choices name="{question.name}" toName="{anchor}" value="$options" choice="single-radio" layout="inline"'
        f"{markup.required(unanswered)}/>"
    )
    zoom = (
        f'<Choices name="zoom" toName="{anchor}" choice="multiple" layout="inline">'
        f"{markup.choice('on', say('Enlarge the chosen image'), 'z')}</Choices>"
    )
    tools = [markup.box("zoom", zoom), flagging.reason_control(anchor, say)]
    if has_none:
        tools.append(markup.box("clash", markup.header(say(CLASH))))
    xml = markup.box(
        "page",
        *above,
        markup.box("board", markup.box("candidates", candidates), flagging.flag_control(anchor)),
        markup.box("tools", *tools, markup.help_line(say, say("A number chooses an image."))),
    )
    return Control(xml, f"{flagging.style(len(slots))}{_STYLE}    {clashes} {{ display: block; }}\n", is_page=True)
