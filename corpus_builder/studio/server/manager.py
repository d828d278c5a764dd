"""The manager's first pages: the campaign as it stands, the agreement report, and payments."""

from functools import lru_cache, partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Blueprint, current_app, request, send_file
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue

from annotation.errors import InputError
from annotation.files.paths import quoted
from corpus_builder.campaign.assigning import audit_refusal
from corpus_builder.campaign.tables import export_table
from corpus_builder.campaign.tasks import load_protocol
from corpus_builder.studio.accounts import study_links
from corpus_builder.studio.server import figures, gallery, systems
from corpus_builder.studio.server.concerns import concerns_by_task
from corpus_builder.studio.server.manager_pages import manager_page, refuse
from corpus_builder.studio.server.showing import Shown, shown_items
from corpus_builder.studio.server.state import workspace
from corpus_builder.workspace import people
from corpus_builder.workspace.items import has_item, position_of
from corpus_builder.workspace.participants import studies
from corpus_builder.workspace.withdrawals import undecided, unsubmitted_flags, waiting_flags, withdrawn_images

routes = Blueprint("manager", __name__, url_prefix="/manager")
routes.record(systems.set_up)
routes.before_request(gallery.take_step)  # flagged pictures have the gallery's cards
routes.register_error_handler(InputError, refuse)

_PERIODS = 4  # whose payments are kept


@routes.record
def _set_up(state: BlueprintSetupState) -> None:
    root = state.app.extensions["server"].root

    @lru_cache(_PERIODS)
    def payments_of(since: str | None, until: str | None) -> figures.Latest[Any]:
        return figures.Latest(partial(figures.payments, since=since, until=until), root)

    state.app.extensions.update(survey=figures.Latest(figures.survey, root), payments=payments_of)


@routes.route("/", methods=["GET", "POST"])
def campaign() -> str:
    from annotation.agreement.render.grids import audit_line  # NumPy would slow the server's start

    opened, survey = workspace(), current_app.extensions["survey"].read()
    flags = undecided(opened)
    dealt_with = flags.keys() | withdrawn_images(opened)
    return manager_page(
        "manager.html",
        survey=survey,
        worries=concerns_by_task(survey.value),
        flags=flags,
        unsubmitted={flag.sha256: [flag] for flag in unsubmitted_flags(opened) if flag.sha256 not in dealt_with},
        in_use={flag.sha256 for flag in waiting_flags(opened)},
        names=people.annotators(opened),
        study_links=study_links(opened),
        audit_line=audit_line,
        can_audit=lambda task: not audit_refusal(load_protocol(opened, task)),
        shown_by_id=_shown_by_id,
    )


def _shown_by_id(task: str, ids: list[str]) -> list[Shown]:
    positions = [position_of(workspace(), task, one) for one in ids if has_item(workspace(), task, one)]
    return shown_items(workspace(), load_protocol(workspace(), task), positions)


@routes.get("/report")
def report() -> str:
    return manager_page("report.html", survey=_as_of_now(current_app.extensions["survey"]))


def _as_of_now(latest: figures.Latest[Any]) -> figures.LastResult[Any]:
    """For a page that is as new as the click that opens it, and then stays still to be read."""
    if "X-Renewal" not in request.headers and latest.has_changed():
        latest.expire()
    return latest.read()


@routes.get("/payments")
def payments() -> ResponseReturnValue:
    since, until = request.args.get("since"), request.args.get("until")
    if "csv" not in request.args:
        latest = current_app.extensions["payments"](since, until)
        return manager_page(
            "payments.html", payments=_as_of_now(latest), quoted=quoted, has_study=bool(studies(workspace()))
        )
    with TemporaryDirectory() as folder:
        export_table(workspace(), "payments", file := Path(folder, "payments.csv"), since=since, until=until)
        return send_file(BytesIO(file.read_bytes()), as_attachment=True, download_name=file.name)
