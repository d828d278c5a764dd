"""Upright boxes on a shown picture, in pixels of the original as it stands after its EXIF orientation."""

import json
import math
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import Any, ClassVar, NamedTuple

from annotation.fields import FieldType
from annotation.files.tables import Table, cell_text
from annotation.kinds.base import InvalidAnswer, LabelType, Question
from annotation.kinds.in_files import FileForm, Given, Read, Subject
from annotation.kinds.marking import (
    NOTHING,
    PASSING_F1,
    Mark,
    Marking,
    caption_html,
    colour_of,
    commonest,
    label_in,
    number_in,
)
from annotation.kinds.measures import Measure
from annotation.kinds.showing import Content, Context, Place, View

SAME_BOX = 0.5  # the IoU from which two boxes count as one in an F1
SAME_THING = 0.4  # the IoU from which a box joins others in a consensus
_SIDES = ("x", "y", "width", "height")
_UNLABELLED = "object"  # COCO's category for a box without a label
_STYLE = """
    .canvas { margin: 8px 0; direction: ltr; }
    .canvas .lsf-toolbar { display: none; }
    @media (max-width: 600px) { .canvas [style*=max-height] { max-height: 48vh !important; } }
"""
_BOXES = Measure("number of boxes", is_share=False)


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    label: str | None = None

    @classmethod
    def of(cls, mark: Mark, width: float = 1, height: float = 1) -> "_Box":
        x, y = mark["x"], mark["y"]
        return cls(x / width, y / height, (x + mark["width"]) / width, (y + mark["height"]) / height, mark["label"])

    def as_mark(self) -> Mark:
        sides = self.left, self.top, self.right - self.left, self.bottom - self.top
        return {**{name: round(float(side), 4) for name, side in zip(_SIDES, sides, strict=True)}, "label": self.label}


def _in_order(boxes: Iterable[_Box]) -> list[_Box]:
    return sorted(set(boxes), key=lambda box: (*box[:4], box.label or ""))


def _iou(a: _Box, b: _Box) -> float:
    """Their intersection over their union."""
    width = min(a.right, b.right) - max(a.left, b.left)
    if width <= 0 or (height := min(a.bottom, b.bottom) - max(a.top, b.top)) <= 0:
        return 0.0
    areas = (a.right - a.left) * (a.bottom - a.top) + (b.right - b.left) * (b.bottom - b.top)
    return width * height / (areas - width * height)


def _labelled_iou(a: _Box, b: _Box) -> float:
    """A box without a label is like one with any."""
    return _iou(a, b) if a.label == b.label or None in (a.label, b.label) else 0.0


def _matched(
    first: Sequence[_Box], second: Sequence[_Box], overlap: Callable[[_Box, _Box], float] = _labelled_iou
) -> list[tuple[int, int, float]]:
    """The boxes that overlap, one to one so that their IoU adds up to the most: both places, and that IoU."""
    from scipy.optimize import linear_sum_assignment

    if not first or not second:
        return []
    table = [[overlap(a, b) for b in second] for a in first]
    rows, columns = linear_sum_assignment(table, maximize=True)
    return [(a, b, table[a][b]) for a, b in zip(rows.tolist(), columns.tolist(), strict=True) if table[a][b]]


def _hits(first: Sequence[_Box], second: Sequence[_Box]) -> list[tuple[_Box, float]]:
    """The first's boxes that the second has too, each with the IoU."""
    return [(first[a], iou) for a, _, iou in _matched(first, second) if iou >= SAME_BOX - 1e-9]


def _f1(hits: int, boxes: int) -> float:
    return 2 * hits / boxes if boxes else 1


def _distance(first: Sequence[_Box], second: Sequence[_Box]) -> float:
    """One less the mean IoU of all their boxes, where one without a partner has 0."""
    boxes = len(first) + len(second)
    return round(1 - 2 * sum(iou for *_, iou in _matched(first, second)) / boxes, 12) if boxes else 0


def _median(boxes: Sequence[_Box]) -> _Box:
    left, top, right, bottom, labels = zip(*boxes, strict=True)
    return _Box(median(left), median(top), median(right), median(bottom), commonest(labels))


def _clusters(answers: Sequence[list[_Box]]) -> list[list[_Box]]:
    """The boxes that stand for one thing, at most one of each person's. The order of the people plays no part."""
    people = sorted(answers, key=lambda boxes: (-len(boxes), [(*box[:4], box.label or "") for box in boxes]))
    clusters: list[list[_Box]] = []
    for boxes in people:
        matched = _matched(boxes, list(map(_median, clusters)), _iou)
        homes = {box: cluster for box, cluster, iou in matched if iou >= SAME_THING}
        for at, box in enumerate(boxes):
            if at in homes:
                clusters[homes[at]].append(box)
            else:
                clusters.append([box])
    return clusters


def _from_percent(region: Mapping[str, Any], width: float, height: float, label: str | None) -> _Box:
    """The upright box around one of the editor's, which turns about its first corner."""
    x, y, across, down = (number_in(region.get(side), side) / 100 for side in _SIDES)
    angle = math.radians(number_in(region.get("rotation") or 0, "rotation"))
    corners = [(u * across * width, v * down * height) for u in (0, 1) for v in (0, 1)]
    xs = [x * width + u * math.cos(angle) - v * math.sin(angle) for u, v in corners]
    ys = [y * height + u * math.sin(angle) + v * math.cos(angle) for u, v in corners]
    sides = max(min(xs), 0), max(min(ys), 0), min(max(xs), width), min(max(ys), height)
    left, top, right, bottom = (round(side, 2) for side in sides)
    return _Box(left, top, right, bottom, label)


def _has_area(box: _Box) -> bool:
    return box.right > box.left and box.bottom > box.top


class BoxForm(FileForm):
    """A row or a record for each box, by its size, its corners or its points."""

    columns: ClassVar[Mapping[str, Sequence[str]]] = {
        "x": ("x", "left", "x_min", "x1", "bbox_x"),
        "y": ("y", "top", "y_min", "y1", "bbox_y"),
        # A table with corners may also have the picture's `width` and `height`.
        "right": ("x_max", "x2", "right"),
        "bottom": ("y_max", "y2", "bottom"),
        "width": ("width", "w", "bbox_width", "box_width"),
        "height": ("height", "h", "bbox_height", "box_height"),
        "label": ("label", "labels", "class", "category", "tag"),
    }
    optional = ("right", "bottom", "width", "height", "label")
    may_be_empty = True
    written: ClassVar[Mapping[str, type]] = {**dict.fromkeys(_SIDES, float), "label": str}

    def recognises(self, parts: list[Any]) -> bool:
        keys = [self._record(part).keys() for part in parts]
        return all("points" in own or ({"x", "y"} <= own and {"width", "right"} & own) for own in keys)

    def _record(self, part: Any) -> dict[str, Any]:
        """A bare list of four numbers is not read: tools differ on whether it ends with a corner or a size."""
        return self.with_own_keys(part) if isinstance(part, dict) else {}

    def may_be_meant(self, table: Table) -> bool:
        return bool(table.find(*self.columns["width"], *self.columns["right"]))

    def read(self, given: Given) -> Read:
        records = [record for record in map(self._record, given.parts) if _is_filled(record)]
        boxes, notes = [_box_in(record, label_in(record, given.spelt)) for record in records], []
        if any(record.get("rotation") or (record.get("points") and record.get("type") != "rect") for record in records):
            notes.append("A turned box or a polygon counts as the upright box around it.")
        if not all(map(_has_area, boxes)):
            notes.append("Boxes without a width or a height were left out.")
        marks = [box.as_mark() for box in _in_order(filter(_has_area, boxes))]
        return Read(marks, _size_in([*records[:1], given.cells]), " ".join(notes))

    def rows(self, label: Any | None, subject: Subject) -> Iterable[Sequence[Any]]:
        return [[mark[key] for key in self.written] for mark in label or ()] or [[None] * len(self.written)]


def _is_filled(record: Mapping[str, Any]) -> bool:
    return any(cell_text(record.get(key)).casefold() not in ("", "na", "nan") for key in ("x", "y", "points"))


def _box_in(record: Mapping[str, Any], label: str | None) -> _Box:
    """A box of Label Studio's in percent, of Prodigy's by its points, or of any other in pixels.

    Only Label Studio's may have a negative size, as it does after somebody has dragged one side over the other.
    """
    if size := _size_in([record]):
        return _from_percent(record, size["width"], size["height"], label)
    if not cell_text(record.get("x")) and isinstance(points := record.get("points"), list):
        if not points or not all(isinstance(point, list) and len(point) == 2 for point in points):
            raise InvalidAnswer("the points of a box are no pairs of numbers")
        xs, ys = ([number_in(value, "point") for value in values] for values in zip(*points, strict=True))
        return _Box(min(xs), min(ys), max(xs), max(ys), label)
    x, y = number_in(record.get("x"), "x"), number_in(record.get("y"), "y")
    if "right" in record:
        right, bottom = number_in(record["right"], "right side"), number_in(record.get("bottom"), "bottom")
    else:
        right, bottom = x + number_in(record.get("width"), "width"), y + number_in(record.get("height"), "height")
    if right < x or bottom < y:
        side, length = ("width", right - x) if right < x else ("height", bottom - y)
        far = "its bottom right corner" if "right" in record else "its size from there"
        raise InvalidAnswer(
            f"the box at {x:g}, {y:g} has a negative {side} ({length:g}); give its top left corner, and {far}"
        )
    return _Box(x, y, right, bottom, label)


def _size_in(records: Iterable[Mapping[str, Any]]) -> Subject | None:
    for record in records:
        for prefix in ("original", "image_"):
            if all(cell_text(record.get(prefix + side)) for side in _SIDES[2:]):
                size = {side: number_in(record[prefix + side], f"picture's {side}") for side in _SIDES[2:]}
                return size if min(size.values()) > 0 else None
    return None


def _size_key(question: Question) -> str:
    """Of a view, and of a task's data: the size of the marked picture, as in "4000x3000"."""
    return f"_size_{question.details['in']}"


def _size(question: Question, view: View) -> list[int]:
    return list(map(int, view[_size_key(question)].split("x")))


class Boxes(Marking):
    name = "boxes"
    field_held, tag, style = FieldType.PICTURE, "RectangleLabels", _STYLE
    attributes = 'strokeWidth="3" opacity="0.1" canRotate="false"'
    file_suffix = ".coco.json"
    in_files = BoxForm()
    released_as = (
        "Boxes in pixels from the top left of the original picture, when upright. An empty list is nothing to mark, "
        "and a box's label is null where people gave none or were evenly split. The folder text has them as COCO."
    )
    alpha_metric = "one less the mean IoU of boxes matched one to one as the distance"

    def canvas(self, question: Question) -> str | None:
        return str(question.details["in"])

    def unfit(self, question: Question, content: Content) -> str | None:
        return None if content.get(question.details["in"]) else f"{question.name} would have no picture to mark"

    def show(self, question: Question, view: View, context: Context) -> bool:
        """The editor counts in percent of a smaller copy."""
        view[_size_key(question)] = "{}x{}".format(*context.size_of(view[question.details["in"]]))
        return True

    def instruction(self, place: Place) -> str:
        return place.say("Drag on the picture to draw a box.")

    def gestures(self, place: Place) -> Sequence[str]:
        changing = place.say("Click a box, and then drag it to move it, or drag its handles to resize it.")
        return [self.instruction(place), changing]

    def marks(self, question: Question, regions: Sequence[tuple[Mark, str | None]], view: View) -> list[Mark]:
        width, height = _size(question, view)
        boxes = [_from_percent(region, width, height, label) for region, label in regions]
        if not all(map(_has_area, boxes)):
            raise InvalidAnswer(f"a box of {question.name} is empty, or lies outside the picture")
        return [box.as_mark() for box in _in_order(boxes)]

    def exported_view(self, question: Question, data: Mapping[str, Any], place: Place) -> View | None:
        return {} if _size_key(question) in data else None

    def region(self, question: Question, written: str | Mark, view: View) -> Mark:
        """A box is written as "x y width height", in pixels."""
        numbers = [written.get(side) for side in _SIDES] if isinstance(written, dict) else re.split(r"[\s,;]+", written)
        if len(numbers) != len(_SIDES):
            raise InvalidAnswer(f"{str(written)[:60]!r} is not a box's x, y, width and height")
        sides = zip(_SIDES, numbers, _size(question, view) * 2, strict=True)
        return {side: 100 * number_in(pixels, side) / whole for side, pixels, whole in sides}

    def simulate(self, question: Question, data: Mapping[str, Any], place: Place, rng: random.Random) -> list[Any]:
        def region() -> Mark:
            width, height = rng.uniform(10, 60), rng.uniform(10, 60)
            corner = rng.uniform(0, 100 - width), rng.uniform(0, 100 - height)
            return dict(zip(_SIDES, (*corner, width, height), strict=True))

        return [self.labelled(region(), question, rng) for _ in range(rng.randrange(4))] or [NOTHING]

    # Comparing and settling

    def subject(self, question: Question, view: View) -> Subject:
        return dict(zip(_SIDES[2:], _size(question, view), strict=True))

    def compared(self, question: Question, answer: Any, subject: Subject) -> Any:
        """In shares of the picture where its size is known, since chance compares boxes on different pictures."""
        return [_Box.of(mark, subject.get("width", 1), subject.get("height", 1)) for mark in answer]

    def distance(self, question: Question) -> Callable[[Any, Any], float]:
        return _distance

    def tallies(self, question: Question, answers: Sequence[Any]) -> Mapping[str, float]:
        sums: defaultdict[str, float] = defaultdict(float)
        for first, second in combinations(answers, 2):
            hits = _hits(first, second)
            sums["pairs"] += 1
            sums["f1"] += _f1(len(hits), len(first) + len(second))
            sums["hits"] += len(hits)
            sums["iou"] += sum(iou for _, iou in hits)
            for kind, boxes in (("drawn", [*first, *second]), ("hit", [box for box, _ in hits])):
                for label in filter(None, (box.label for box in boxes)):
                    sums[f"{kind} {label}"] += 1
        return sums

    def figures(self, question: Question, sums: Mapping[str, Any]) -> Mapping[str, Any]:
        labels = [name.removeprefix("drawn ") for name in sums if name.startswith("drawn ")]
        by_label = {f"F1 of “{one}”": 2 * sums.get(f"hit {one}", 0) / sums[f"drawn {one}"] for one in labels}
        figures = {"F1 of boxes": sums["f1"] / sums["pairs"], "Mean IoU of matched boxes": sums["iou"] / sums["hits"]}
        return figures | (by_label if len(labels) > 1 else {})

    def merged(self, answers: Sequence[list[Mark]]) -> tuple[list[Mark], Iterable[int], bool]:
        clusters = _clusters([list(map(_Box.of, marks)) for marks in answers])
        kept = _in_order(_median(cluster) for cluster in clusters if 2 * len(cluster) > len(answers))
        alike = all(len(one) == len(answers) and len({box.label for box in one}) == 1 for one in clusters)
        return [box.as_mark() for box in kept], map(len, clusters), alike

    def matches(self, question: Question, answer: Any, known: Any) -> bool:
        hits = _hits(list(map(_Box.of, answer)), list(map(_Box.of, known)))
        return _f1(len(hits), len(answer) + len(known)) >= PASSING_F1 - 1e-9

    def measures(self, question: Question, given: Sequence[Any]) -> list[Measure]:
        return [_BOXES]

    def worth(self, question: Question, measure: Measure, answer: Any) -> float | None:
        return len(answer)

    # Passing a label on

    def answer_type(self, question: Question) -> LabelType:
        return [{**dict.fromkeys(_SIDES, "float64"), "label": "string"}]

    def write_file(
        self, path: Path, label: str, about: Sequence[str], rows: Iterable[Mapping[str, Any]], choices: Sequence[str]
    ) -> None:
        """COCO, with an image for each row whose label is settled. A category has the same id in every split."""
        categories = {name: number for number, name in enumerate(dict.fromkeys([*choices, _UNLABELLED]), 1)}
        images: list[dict[str, Any]] = []
        annotations: list[dict[str, Any]] = []
        for row in (row for row in rows if row[label] is not None and about):
            images.append({"id": len(images) + 1, "item_id": row["id"], **_coco_image(row, about[0])})
            for mark in (mark for one in row[label] for mark in (one if isinstance(one, list) else [one])):
                ids = {"id": len(annotations) + 1, "image_id": len(images)}
                shape = {"bbox": [mark[side] for side in _SIDES], "area": round(mark["width"] * mark["height"], 4)}
                category = {"category_id": categories[mark["label"] or _UNLABELLED], "iscrowd": 0}
                annotations.append(ids | shape | category)
        coco = {"info": {"description": f"The boxes of the question {label}"}, "licenses": [], "images": images}
        coco |= {"annotations": annotations, "categories": [{"id": id, "name": one} for one, id in categories.items()]}
        path.write_text(json.dumps(coco, ensure_ascii=False), encoding="utf-8")

    def mark_in_words(self, mark: Mark) -> str:
        return "{width:.0f}×{height:.0f} at {x:.0f}, {y:.0f}".format_map(mark)

    def draw(self, question: Question, answer: Any, subject: Subject, picture: str | None = None) -> str:
        if not picture or "width" not in subject:
            return super().draw(question, answer, subject)
        filling = "display:block;width:100%;height:auto;max-height:none;margin:0"
        parts = [f'<img src="{escape(picture)}" alt="" style="{filling}">']
        for mark in answer:
            box = _Box.of(mark, subject["width"], subject["height"])
            where = f"left:{box.left:.2%};top:{box.top:.2%};right:{1 - box.right:.2%};bottom:{1 - box.bottom:.2%}"
            line = f"border:2px solid {colour_of(question, mark['label'])};box-shadow:0 0 0 1px #fff"
            caption = caption_html(question, mark, "position:absolute;left:0;top:0")
            parts.append(f'<span style="all:unset;position:absolute;{where};{line}">{caption}</span>')
        widest = f"max-width:{55 * subject['width'] / subject['height']:.0f}vh"
        return f'<div style="position:relative;overflow:hidden;width:100%;{widest}">{"".join(parts)}</div>'


def _coco_image(row: Mapping[str, Any], column: str) -> dict[str, Any]:
    """A local picture goes by its path, and any other by its SHA-256."""
    url, sha256 = row.get(f"{column}_url") or "", row.get(f"{column}_sha256")
    suffix = (row.get(f"{column}_format") or "jpeg").lower().replace("jpeg", "jpg")
    image = {side: row.get(f"{column}_{side}") for side in _SIDES[2:]} | {"sha256": sha256}
    if url and "://" not in url:
        return {"file_name": url, **image}
    return {"file_name": f"{sha256}.{suffix}", **image, **({"coco_url": url} if url else {})}
