"""What the manager's pages cost the server in a campaign of the paper's size.

    python -m tests.benchmarks.manager_pages [--items 123839] [--keep FOLDER]

Each best-match item has two simulated votes, by two of 20 people. A page's cost is the least CPU time of three
requests. `--keep` holds the generated campaign for later runs.
"""

import argparse
import random
import resource
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpus_builder.campaign.assigning import assign
from corpus_builder.campaign.interventions import void
from corpus_builder.campaign.packets import packet_tasks, packets
from corpus_builder.campaign.reconciling import catch_up
from corpus_builder.studio.access import changing_access
from corpus_builder.studio.server import app
from corpus_builder.studio.server.state import Server
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.browsing import ItemFilter, found_at, selected
from tests.support.campaigns import add_ready_sentences, answered, bring_back, ranked

TASK, TEAM, TARGET = "best-match", [f"ann{number}" for number in range(20)], 0.3
AFTER_A_VOID = {"refill": {"task": TASK}, "void, undone": {"task": TASK, "person": "ann7", "undo": 1}}


def prepare(root, size):
    rng = random.Random(0)
    with Workspace(root, create=True) as workspace:
        add_ready_sentences(workspace, size, pictures=500)
        assign(workspace, TASK, TEAM)
        for packet in packets(workspace, TASK):
            given = [entry["data"] for entry in packet_tasks(workspace, packet, str)]
            chosen = ({"best": "none"} if rng.random() < 0.2 else ranked(data) for data in given)
            bring_back(workspace, list(map(answered, given, chosen)), origin="simulated")


def pages(size, disputed):
    listed = f"/manager/items?task={TASK}"
    return {
        "campaign": "/manager/",
        "agreement report": "/manager/report",
        "people": "/manager/people",
        "a person": "/manager/people/ann7",
        "a person's disagreements": "/manager/people/ann7?differ=1",
        "an item": f"/manager/item?task={TASK}&id={disputed}&status=disputed",
        "all items": listed,
        "their last page": f"{listed}&page={size}",
        "by status": f"{listed}&status=disputed",
        "by label": f"{listed}&label=best%3Dnone",
        "by person": f"{listed}&person=ann7",
        "by disagreement": f"{listed}&differ=1",
        "search, common word": f"{listed}&q=harbour",
        "search, no match": f"{listed}&q=nowhere",
        "search, not ASCII": f"{listed}&q=żółta łódź",
        "search, worst case": f"{listed}&q=candidates",  # every item holds it as a field's name, and none as text
        "all filters": f"{listed}&q=harbour&status=disputed&person=ann7&differ=1",
        "payments": "/manager/payments",
        "payments of a period": "/manager/payments?since=2020-01-01",
        "gallery": "/manager/gallery/index.html",
        "gallery's sentences": "/manager/gallery/sentences-2000.html",
    }


def cost(request, *arguments, tries=3, **options):
    seconds = []
    for _ in range(tries):
        start = time.process_time()
        reply = request(*arguments, **options)
        seconds.append(time.process_time() - start)
        assert reply.status_code == 200, reply.text
    return min(seconds)


def measure(workspace, size):
    with changing_access(workspace) as access:
        access.add("ann7")
    (disputed,) = found_at(workspace, selected(workspace, ItemFilter(TASK, "disputed", person="ann0"), most=1))
    with Server(workspace, {}, print) as state:
        manager = app.create_app(state).test_client()
        manager.set_cookie("sessionid", access.manager.key("session"))
        print(f"{size:,} items. Figures that another process works out are waited for first.")
        for name, path in pages(size, disputed.item_id).items():
            manager.get(path)
            while "data-waiting" in manager.get(path, headers={"X-Renewal": "1"}).text:
                time.sleep(1)
            seconds = cost(manager.get, path)
            print(f"{name:28} {seconds:6.3f} CPU s{over(seconds)}", flush=True)
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"The other processes took {children.ru_utime + children.ru_stime:.0f} CPU s in all.")
        print("Saying what an action would change, and the longest that another writer waited meanwhile:")
        ask(state, manager, actions(size, disputed.item_id))
        print("After a void, whose seats are vacant:")
        void(workspace, task=TASK, annotator="ann7", reason="careless")
        ask(state, manager, actions(size, disputed.item_id) | AFTER_A_VOID)
        print("Once those seats are filled:")
        assign(workspace, TASK, refill=True)
        ask(state, manager, {"hand-over": {"person": "ann8"}})


def actions(size, disputed):
    item, voter = {"task": TASK, "item": disputed}, {"task": TASK, "person": "ann8"}
    return {
        "pause": {"task": TASK},
        "admit": {"task": TASK, "person": "expert"},
        "rule": {**item, "answer:best": "none"},
        "check": {**item, "answer:best": "none"},
        "withdraw": item,
        "void": voter,
        "more": {"task": TASK, "number": size},
        "adjudicate": {"task": TASK, "person": "expert"},
        "adjudicate, by a voter": voter,
        "audit": {"task": TASK, "person": "expert", "number": 1000},
    }


def ask(state, manager, forms):
    for name, form in forms.items():
        beside_a_writer(state, name, manager.get, f"/manager/actions/{name.partition(',')[0]}", query_string=form)


def beside_a_writer(state, name, request, *arguments, **options):
    waits = []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(cost, request, *arguments, **options)
        with Workspace(state.root) as opened:
            while not waits or not running.done():
                start = time.monotonic()
                with opened.transaction():
                    waits.append(time.monotonic() - start)
                time.sleep(0.02)
    print(f"{name:28} {running.result():6.3f} CPU s, waited {max(waits):.3f} s{over(running.result())}", flush=True)


def over(seconds):
    return "  over the target" * (seconds >= TARGET)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--items", type=int, default=123_839)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = (options.keep or Path(folder)) / str(options.items)
        if not root.exists():
            prepare(root, options.items)
        copy = shutil.copytree(root, Path(folder, "measured"), ignore=shutil.ignore_patterns("imports"))
        with Workspace(copy) as workspace:
            catch_up(workspace)
            measure(workspace, options.items)


if __name__ == "__main__":
    main()
