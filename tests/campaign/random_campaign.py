"""A seeded campaign whose every step is taken in a workspace and in `model.py`, and then compared."""

import hashlib
import json
import random
from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import corpus_builder as cb
from annotation.agreement import consensus_files
from annotation.protocols.roles import overlap_of
from tests.campaign.model import MANAGER, Assignment, Model, commonest, mean, members_of_most, unanimous
from tests.support.campaigns import add_ready_sentences, answered, judge, picture, ranked
from tests.support.forecasts import check_forecast, large_actions
from tests.support.workspaces import files_holding

PEOPLE = [f"ann{number}" for number in range(1, 10)]
ITEMS = 9
IDS = [f"item{number}" for number in range(ITEMS)]
SPLITS = ("train", "dev", "test")
CLASSES = {
    "event": ["sit", "photograph"],
    "entity": ["person/child", "person/man", "animal"],
    "outside_inside": ["inside", "outside/park"],
}
TOPICS = ("sport", "news", "art")
ROLES = ("vote", "adjudication", "audit")
GROUPS = {"event": "Event", "entity": "Entity", "outside_inside": "Outside-Inside"}


class Task(NamedTuple):
    questions: tuple
    rule: object
    table: str  # in the release
    derived: bool = False


TASKS = {
    "best-match": Task(("best",), unanimous, "mmss"),
    "match-score": Task(("match_score",), mean, "mmss", derived=True),
    "classify": Task(tuple(CLASSES), members_of_most, "classes"),
    "describe": Task(("description",), tuple, "descriptions"),
    "relatedness": Task(("relatedness",), mean, "pairs", derived=True),
    "entailment": Task(("entailment_ab", "entailment_ba"), commonest, "pairs", derived=True),
    "tree": Task(("tree",), unanimous, "trees", derived=True),
    "topics": Task(("topic",), commonest, "topics"),  # declared
}


def conllu(sentence, relation):
    rows = [
        f"{number}\t{word}\t{word}\tNOUN\t_\t_\t{int(number > 1)}\t{relation if number > 1 else 'root'}\t_\t_\n"
        for number, word in enumerate(sentence.split(), 1)
    ]
    return f"# text = {sentence}\n{''.join(rows)}\n"


def sentence_of(rng):
    return " ".join("".join(rng.choices("bdgklmnaeiou", k=7)) for _ in range(4)).capitalize() + "."


def enter(rng, question, shown):
    """What a person enters for a question, and the answer that it stands for."""
    if question in CLASSES:
        paths = [path.split("/") for path in rng.sample(CLASSES[question], rng.choice((1, 1, 2)))]
        ancestors = (path[:end] for path in paths for end in range(1, len(path) + 1))
        return paths, frozenset("/".join([GROUPS[question], *steps]) for steps in ancestors)
    if question == "tree":
        relation = rng.choice(["nmod", "nmod", "nmod", "conj"])
        return conllu(shown["sentence"], relation), relation
    if question == "best":
        offered = [shown["candidates"][index] for index in sorted(shown["order"])]
        answer = rng.choice([*offered[:1] * 8, *offered, "none"])
    elif question == "topic":
        answer = rng.choice([*TOPICS, TOPICS[0]])
    elif question == "description":
        answer = sentence_of(rng)
    else:
        ratings = {"match_score": range(1, 4), "relatedness": range(6)}
        answer = rng.choice(ratings.get(question, ["entailment", "neutral", "neutral", "contradiction"]))
    return answer, answer


def understood(question, cell):
    """A cell of any of the toolkit's tables, as the model writes it."""
    if cell is None:
        return None
    if question in ("match_score", "relatedness"):
        return round(float(cell), 9)
    if question in CLASSES:
        return frozenset(cell if isinstance(cell, list) else json.loads(cell) if cell[0] == "[" else cell.split("; "))
    if question == "tree":
        return cell.strip().split("\t")[-3]
    return tuple(json.loads(cell)) if cell.startswith("[") else cell


def votes_in(rows, task, role="vote"):
    votes = [row for row in rows if (row["task"], row["role"]) == (task, role)]
    found = {(v["item_id"], v["question"], v["annotator"]): understood(v["question"], v["answer"]) for v in votes}
    assert len(found) == len(votes), "somebody has voted twice"
    return found


def estimates_from(votes):
    """The labels that the table's votes give, which the workspace's decisions, status and release must then have."""
    found = consensus_files(pd.DataFrame(votes)).decisions if votes else []
    return {each.item: {each.question: each.label} for each in found}


def prepare(workspace, folder, task):
    """Finish whatever comes before the task. Returns the picture of each description."""
    if TASKS[task].table == "mmss":
        add_ready_sentences(workspace, ITEMS, candidates=3)
        if task == "match-score":
            judge(workspace, "best-match", ["chooser1", "chooser2"], ranked)
        return {}
    (folder / "pictures").mkdir()
    for number in range(ITEMS):
        (folder / "pictures" / f"{number}.jpg").write_bytes(picture(number))
    if task == "topics":
        texts = [sentence_of(random.Random(number)) for number in range(ITEMS)]
        table = pd.DataFrame({"id": IDS, "text": texts, "image": [f"{number}.jpg" for number in range(ITEMS)]})
        table.to_csv(folder / "pictures/items.csv", index=False)
        cb.add_items(workspace, folder / "pictures/items.csv")
        questions = [{"name": "topic", "kind": "choice", "choices": list(TOPICS)}]
        cb.declare_task(workspace, task, show=["text", "image"], questions=questions)
        return {}
    cb.add_images(workspace, folder / "pictures")
    workspace.configure({"tasks.relatedness.raters": 0, "tasks.entailment.raters": 0})
    described, rng = {}, random.Random(0)

    def describe(data):
        sentence = sentence_of(rng)
        described[sentence] = hashlib.sha256((folder / "pictures" / data["item_id"]).read_bytes()).hexdigest()
        return {"description": sentence}

    if TASKS[task].derived:
        judge(workspace, "describe", ["writer1", "writer2"], describe)
    if task == "tree":
        (folder / "parsed.conllu").write_text("".join(conllu(each, "nmod") for each in described), encoding="utf-8")
        cb.parse_descriptions(workspace, [str(folder / "parsed.conllu")])
    return described


class Campaign:
    """Does each step in a workspace and in the model. Who gets which seat is the toolkit's choice, within the rules."""

    def __init__(self, workspace, folder, task, settings, seed):
        self.workspace, self.folder, self.task, self.traits = workspace, folder, task, TASKS[task]
        self.rng = random.Random(f"{task} {settings} {seed}")
        self.forecasts_rng = random.Random(f"forecasts {task} {settings} {seed}")
        self.described = prepare(workspace, folder, task)
        self.model = Model(self.traits.questions, self.traits.rule, 2, self.traits.derived)
        self.model.saving, self.model.classes = settings.get("votes", "all"), TOPICS
        self.estimated = self.model.saving == "budget" or "consensus" in settings
        settings = {"raters": 2, "check_share": 0.5, "overlap": 2, **settings}
        workspace.configure({f"tasks.{task}.{name}": value for name, value in settings.items()})
        if "model" in settings:
            self.model.predicted = {item: self.rng.choice(TOPICS[:2]) for item in IDS}
            self.predict()
        self.tasks, self.shown, self.files, self.splits = {}, {}, [], {}
        self.people, self.erased = list(PEOPLE), []

    def predict(self):
        if self.model.predicted:
            guesses = pd.DataFrame(self.model.predicted.items(), columns=["item_id", "topic"])
            cb.add_predictions(
                self.workspace, guesses[~guesses.item_id.isin(self.model.training)], task=self.task, model="guesser"
            )

    def table(self, name):
        cb.export_table(self.workspace, name, self.folder / f"{name}.jsonl")
        rows = map(json.loads, (self.folder / f"{name}.jsonl").read_bytes().splitlines())
        return [row for row in rows if row["task"] == self.task]

    def some(self, population, most):
        population = sorted(population)
        return self.rng.sample(population, min(most, len(population)))

    def hand_out(self, **options):
        handout = cb.assign(self.workspace, self.task, self.people, **options)
        for _, folder in cb.export_files(self.workspace, self.task, self.folder / "tasks"):
            for entry in json.loads((folder / "tasks.json").read_bytes()):
                self.tasks[entry["data"]["assignment_id"]] = entry["data"]
        new = {}
        for row in self.table("assignments"):
            if (key := row["assignment_id"]) not in self.shown and row["annotator"] != MANAGER:
                shown = self.shown[key] = json.loads(row["shown"])
                visible = {shown["candidates"][index] for index in shown.get("order", ())} | {shown.get("image")} - {
                    None
                }
                behind = self.described.get(shown.get("sentence_a") or shown.get("sentence"))
                self.model.pictures[row["item_id"]] = set(shown.get("candidates") or visible or [behind])
                new[key] = Assignment(
                    *(row[name] for name in ("item_id", "annotator", "batch", "role", "seat")), visible
                )
                if row["role"] == "training":
                    self.model.training.add(row["item_id"])
                if overlap_of(key):
                    self.model.overlap.add(row["item_id"])
                assert row["annotator"] not in self.model.away()
                assert not visible & self.model.withdrawn and row["item_id"] not in self.model.taken_out
        return handout, new

    def export(self, more=2):
        model = self.model
        full = {item for item in model.items() if not model.lacks_a_rater(item)}
        limit = len(model.items()) + more
        size = self.rng.choice([{"limit": limit}, {"more": more}] if more else [{"refill": True}])
        handout, new = self.hand_out(**size)
        model.assignments |= new
        if model.saving != "budget":  # which gives further votes to the least certain items
            assert full.isdisjoint(each.item for each in new.values() if each.role == "vote")
        assert all(each.item in model.known for each in new.values() if each.role != "vote")
        assert len(model.items()) <= limit
        short = [item for item in model.items() if model.lacks_a_rater(item) and not model.is_out(item)]
        assert len(short) <= handout.unstaffed or not more  # a refill keeps to an earlier limit
        return len(new)

    def adjudicate(self):
        _, new = self.hand_out(role="adjudication")
        for each in new.values():
            assert self.model.is_disputed(each.item)
            assert each.annotator not in [vote.annotator for vote in self.model.counted(each.item)]
        self.model.assignments |= new
        return self.submit(new)

    def train(self):
        _, new = self.hand_out(role="training", limit=1)
        self.model.assignments |= new
        return self.submit(self.some(new, 4))

    def add_checks(self):
        """Items on which everybody agreed serve as checks too, and stay in the corpus."""
        model, agreed = self.model, {}
        for item in self.kept():
            first, *others = (vote.answers for vote in model.counted(item))
            if all(other == first for other in others) and (others or (model.raters, model.saving) == (1, "all")):
                agreed[item] = first
        if not agreed or self.traits.rule is tuple:
            return None
        assert cb.add_checks(self.workspace, self.task, agreed=ITEMS) == len(agreed)
        model.known |= agreed
        return len(agreed)

    def audit(self):
        if self.traits.rule is tuple:
            return None
        _, new = self.hand_out(role="audit", limit=3)
        for each in new.values():
            assert each.annotator not in [vote.annotator for vote in self.model.counted(each.item)]
        self.model.assignments |= new
        return self.submit(new)

    def send_back(self):
        votes = {(item, vote.annotator): vote for item in self.model.items() for vote in self.model.counted(item)}
        for item, annotator in self.some(votes, 1):
            answers = cb.flagged_answers(self.workspace, self.task, items=[item], annotator=annotator)
            cb.send_back(self.workspace, answers, note="Look again.")
            votes[item, annotator].sent_back = True
            return item, annotator
        return None

    def submit(self, keys, *, skip=False, delay=False):
        """Write one export. An assignment's annotation keeps its id, so a second submission is an edit."""
        time, exported, submissions = len(self.files) + 1, [], []
        for key in keys:
            entered = {question: enter(self.rng, question, self.shown[key]) for question in self.traits.questions}
            values, answers = ({name: each[side] for name, each in entered.items()} for side in (0, 1))
            number, account = list(self.shown).index(key) + 1, PEOPLE.index(self.tasks[key]["annotator"]) + 1
            fields = {"id": number, "completed_by": account, "updated_by": account}
            fields["updated_at"] = f"{datetime.fromtimestamp(1.8e9 + time, UTC):%Y-%m-%dT%H:%M:%SZ}"
            exported.append({**answered(self.tasks[key], None if skip else values, **fields), "id": number})
            submissions.append((key, time, None if skip else answers))
        if exported:
            self.files.append((self.folder / f"export-{time}.json", submissions))
            self.files[-1][0].write_text(json.dumps(exported), encoding="utf-8")
            if not delay:
                self.bring(*self.files[-1])
        return submissions

    def bring(self, path, submissions):
        if not (submissions := [each for each in submissions if each[0] in self.model.assignments]):
            return None  # they are all an erased person's
        cb.import_answers(self.workspace, path, origin="simulated")
        for submission in submissions:
            self.model.submit(*submission)
        return path.name

    def answered(self):
        return [key for key, each in self.model.handed_out().items() if each.answers and not each.sent_back]

    def answer(self, most=12):
        return self.submit(self.some(self.model.owed(), most))

    def answer_late(self):
        """Work that was skipped, handed over, recalled or voided."""
        unanswered = {key for key, each in self.model.assignments.items() if not each.answers}
        return self.submit(self.some(unanswered - self.model.owed().keys(), 3))

    def edit(self):
        return self.submit(self.some(self.answered(), 3))

    def edit_twice_and_import_backwards(self):
        keys = self.some(self.answered(), 2)
        if self.submit(keys, skip=self.rng.random() < 0.3, delay=True):
            self.submit(keys, skip=self.rng.random() < 0.5)
            return self.bring(*self.files[-2])
        return None

    def skip(self):
        return self.submit(self.some(self.model.owed(), 2), skip=True)

    def edit_to_a_skip(self):
        return self.submit(self.some(self.answered(), 2), skip=True)

    def import_again(self):
        return self.bring(*self.rng.choice(self.files))

    def void(self, one=None):
        """Some void that covers this assignment, or any."""
        one = one or self.rng.choice(list(self.model.handed_out().values()))
        scopes = [(self.task, one.batch, None)]
        if len(self.model.away() | {one.annotator}) <= 3:
            scopes += [(*where, one.annotator) for where in ((self.task, one.batch), (self.task, None), (None, None))]
        for scope in self.rng.sample(scopes, len(scopes)):
            if scope not in self.model.voids:
                cb.void(self.workspace, reason="careless", task=scope[0], batch=scope[1], annotator=scope[2])
                self.model.void(scope)
                return scope
        return None

    def undo_void(self, among=None):
        if not self.model.voids:
            return None
        task, batch, annotator = scope = self.rng.choice(among or self.model.voids)
        cb.void(self.workspace, task=task, batch=batch, annotator=annotator, undo=True)
        self.model.undo(scope)
        return scope

    def void_twice_and_undo_one(self):
        if not (votes := [vote for item in self.model.items() for vote in self.model.counted(item)]):
            return None
        vote = self.rng.choice(votes)
        scopes = [self.do("void", one=vote), self.do("void", one=vote)]
        return all(scopes) and self.undo_void(scopes)

    def hand_over(self):
        for name in self.some({each.annotator for each in self.model.owed().values()}, len(self.model.away()) < 3):
            cb.hand_over(self.workspace, name)
            self.model.hand_over(name)
            return name
        return None

    def come_back(self):
        for name in self.some(self.model.left - {annotator for _, _, annotator in self.model.voids}, 1):
            cb.hand_over(self.workspace, name, undo=True)
            self.model.left.remove(name)
            return name
        return None

    def withdraw(self):
        (sha256,) = self.some(set().union(*self.model.pictures.values()) - self.model.withdrawn, 1)
        self.model.withdrawn.add(cb.withdraw_image(self.workspace, sha256))
        return sha256

    def undo_withdrawal(self):
        for sha256 in self.some(self.model.withdrawn, 1):
            self.model.withdrawn.remove(cb.withdraw_image(self.workspace, sha256, undo=True))
            return sha256
        return None

    def withdraw_item(self):
        (item,) = self.some(set(self.model.items()) - self.model.taken_out, 1)
        assert cb.withdraw_items(self.workspace, item) == 1
        self.model.taken_out.add(item)
        return item

    def restore_item(self):
        for item in self.some(self.model.taken_out, 1):
            assert cb.withdraw_items(self.workspace, item, undo=True) == 1
            self.model.taken_out.remove(item)
            return item
        return None

    def rule(self):
        model = self.model
        disputed = [item for item in model.items() if model.is_disputed(item) and model.status(item) != "withdrawn"]
        for item in self.some(disputed, 1):
            vote = self.rng.choice(model.counted(item))
            cb.rule(self.workspace, item, like=vote.annotator, task=self.task)
            model.rule_on(item, vote.answers)
            return item
        return None

    def undo_ruling(self):
        ruled = {each.item for each in self.model.assignments.values() if each.annotator == MANAGER}
        for item in self.some(ruled.intersection(self.model.items()), 1):
            cb.rule(self.workspace, item, task=self.task, undo=True)
            self.model.drop_own_ruling(item)
            return item
        return None

    def correct_a_text(self):
        if self.task != "topics":
            return None
        model, earlier = self.model, self.rng.choice(["keep", "ask-again"])
        (item,) = self.some(model.items(), 1)
        table = pd.DataFrame({"id": [item], "text": [sentence_of(self.rng)]})
        cb.add_items(self.workspace, table, update=True, earlier_votes=earlier)
        own = [each for each in model.assignments.values() if each.item == item]
        if earlier != "keep" or not any(each.answers and not each.voids and not each.sent_back for each in own):
            model.known.pop(item, None)
            self.predict()
        for each in own:
            each.open = False
            each.voids |= set() if earlier == "keep" else {"corrected"}
        return item, earlier

    def add_a_choice(self):
        if self.task != "topics":
            return None
        self.model.classes = (*TOPICS, "weather")
        question = {"name": "topic", "kind": "choice", "choices": list(self.model.classes)}
        self.workspace.configure({"tasks.topics.questions": [question]})
        return self.export(more=0) + 1

    def pause(self):
        """Files that are out still come back."""
        cb.pause(self.workspace, task=self.task)
        with pytest.raises(cb.InputError, match="paused"):
            self.export()
        self.answer(most=2)
        return cb.pause(self.workspace, undo=True)

    def erase(self):
        answered = [each for each in self.model.handed_out().values() if each.answers]
        name = self.rng.choice(answered).annotator
        self.erased = [name, *(each.answers.get("description", name) for each in answered if each.annotator == name)]
        cb.erase(self.workspace, name)
        self.model.erase(name)
        self.people.remove(name)
        assert not files_holding(self.workspace.root, *self.erased)
        return name

    def change_raters(self):
        allowed = {2, 3} if self.model.saving == "budget" else {1, 2, 3}
        (self.model.raters,) = self.some(allowed - {self.model.raters}, 1)
        self.workspace.configure({f"tasks.{self.task}.raters": self.model.raters})
        return self.model.raters

    def kept(self):
        return {item: self.model.labels(item) for item in self.model.items() if self.model.status(item) == "kept"}

    def release(self):
        """Exactly the kept items are released, with their labels, and none that was released before has moved."""
        if len(kept := self.kept()) < 3:
            return None
        cb.write_release(self.workspace, self.folder / "release", dev=1, test=1, grow=True)
        labels, columns = [], {name: "image_sha256" if name == "best" else name for name in self.traits.questions}
        for split in SPLITS:
            for row in cb.load(self.folder / "release", split, config=self.traits.table).rows():
                assert self.splits.setdefault(next(iter(row.values())), split) == split
                labels.append(tuple(understood(name, row[column]) for name, column in columns.items()))
        wanted = [tuple(each.values()) for each in kept.values()]
        if self.traits.rule is tuple:  # a description does not wait for the picture's others
            shown = [item for item in self.model.items() if not self.model.is_out(item)]
            wanted = [(vote.answers["description"],) for item in shown for vote in self.model.counted(item)]
        assert Counter(each for each in labels if None not in each) == Counter(wanted)
        return len(kept)

    def check(self):
        model = self.model
        model.recall()
        judgements = self.table("judgements")
        assert {row["role"] for row in judgements} <= set(ROLES)
        for role in ROLES:
            assert votes_in(judgements, self.task, role) == model.votes(role)
        if self.estimated:
            model.estimates = estimates_from([row for row in judgements if row["role"] == "vote"])
        assert {
            (row["item_id"], row["question"]): (row["status"], understood(row["question"], row["label"]), row["votes"])
            for row in self.table("decisions")
        } == {
            (item, question): (model.status(item), label, len(model.counted(item)))
            for item in model.items()
            for question, label in model.labels(item).items()
        }
        (state,) = (each for each in cb.status(self.workspace).tasks if each.task == self.task)
        assert +Counter(state.items) == Counter(map(model.status, model.items()))
        owed = Counter(each.annotator for each in model.owed().values())
        assert +Counter({person.annotator: person.open for person in state.annotators}) == owed
        checked = {person.annotator: (person.checks, person.check_accuracy) for person in state.annotators}
        for annotator, marks in model.marks().items():
            assert checked.pop(annotator) == (len(marks), pytest.approx(np.mean(marks)))
        assert not any(checks for checks, _ in checked.values())

    def check_a_forecast(self):
        rng = self.forecasts_rng
        person = rng.choice(sorted({*self.people[:1], *(each.annotator for each in self.model.handed_out().values())}))
        if rng.random() < 0.5:
            check_forecast(self.workspace, *rng.choice(large_actions(self.workspace, self.task, person)))

    def do(self, step, **options):
        outcome = getattr(self, step)(**options)
        print(step, outcome)  # shown when the test fails
        self.check()
        self.check_a_forecast()
        return outcome


# How often each step is taken in a campaign.
STEPS = Counter(
    export=5,
    answer=5,
    answer_late=2,
    edit=2,
    edit_twice_and_import_backwards=1,
    skip=1,
    edit_to_a_skip=2,
    import_again=2,
    void=1,
    void_twice_and_undo_one=1,
    undo_void=2,
    hand_over=1,
    come_back=1,
    withdraw=2,
    undo_withdrawal=1,
    train=1,
    add_checks=2,
    adjudicate=2,
    audit=1,
    send_back=2,
    withdraw_item=2,
    restore_item=1,
    rule=2,
    undo_ruling=1,
    correct_a_text=2,
    add_a_choice=1,
    pause=1,
    erase=1,
    change_raters=2,
    release=1,
)
