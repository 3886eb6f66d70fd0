"""What the desk's forms do. Each makes a decision with the function that its command uses."""

import re
import tempfile
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from flask import Blueprint, flash, g, redirect, request, session
from flask.typing import ResponseReturnValue

from grader.core.errors import UserError
from grader.output.summary import unmarked
from grader.output.text import printable
from grader.review.folder import View
from grader.review.written import progress
from grader.staff import decide, marking
from grader.staff.history import Decision, Mark, SetCredit
from grader.staff.marksheet import read_sheet
from grader.staff.policy import read_time
from grader.staff.publish import posted, publish, shown

# How many of a marker's own decisions the Undo button can take back. The history has them all.
UNDO_DEPTH = 12

routes = Blueprint("actions", __name__)


def text(name: str) -> str:
    return printable(request.form.get(name, "").replace("\r\n", "\n")).strip()


def number(name: str) -> float | None:
    try:
        return float(text(name).replace(",", ".").replace("−", "-")) if text(name) else None
    except ValueError:
        raise UserError(f"{text(name)} is not a number.") from None


def field(name: str) -> str:
    """A value that the page itself put there, exactly as it is."""
    return request.form[name]


def moment() -> datetime:
    return read_time(text("time"))


def is_team() -> bool:
    return "team" in request.form


def override(view: View) -> Decision:
    score = None if "remove" in request.form else number("score")
    if "remove" not in request.form and (score is None or not text("comment")):
        raise UserError("Give a score, and a reason for the student to read.")
    function, is_code = text("function").strip("*") or None, text("function") == "*"
    return decide.set_score(view.marks, field("id"), score, function, is_team(), is_code)


def assign(view: View) -> Decision:
    typed, everyone = text("students"), view.marks.students.values()
    named = [each.id for each in everyone if each.is_listed and each.person.name == typed]
    ids = [typed] if view.marks.find(typed) else re.split(r"\s*[,，;]\s*", typed)
    ids = named if len(named) == 1 else ids
    if not typed:
        raise UserError("Give the student's id.")
    return decide.assign(view.marks, field("id"), list(filter(None, ids)))


def credit(view: View) -> Decision:
    function, label = field("function"), field("label")
    if "remove" in request.form:
        return SetCredit(function, request.form.getlist("label"))
    if number("score") is None and not text("comment"):
        raise UserError("Give a score, a comment or both.")
    return marking.set_credit(view.results, function, label, number("score"))


def mark(view: View) -> Decision:
    items = tuple(request.form.getlist("item", type=int))
    owners = [
        r.student for r in view.results.submissions if field("work") in (r.attempt, r.student)
    ]
    if not owners:
        raise UserError("The answer has changed since you saw it. Your mark was not saved.")
    return marking.mark(
        view.marks, owners[0], field("question"), number("score"), items, field("seen")
    )


def zero_blanks(view: View) -> decide.Made:
    blank = marking.blanks(view.marks, view.results, field("question"))
    return [marking.mark(view.marks, each.student, field("question"), 0.0) for each in blank]


def item(view: View) -> Decision:
    id, words = request.form.get("item", type=int), "" if "remove" in request.form else text("text")
    own = marking.rubric(view.marks, field("question")).items.get(id or 0)
    if own and field("seen") != f"{own.points:g} {own.text}":
        raise UserError("Someone changed this item since you saw it. Your change was not saved.")
    return marking.set_item(view.marks, field("question"), id, words, number("points"))


def sheet(view: View) -> decide.Made:
    upload = request.files["sheet"]
    with tempfile.TemporaryDirectory() as folder:
        is_workbook = (upload.filename or "").lower().endswith(".xlsx")
        upload.save(path := Path(folder, "sheet.xlsx" if is_workbook else "sheet.csv"))
        found, notes = read_sheet(view.marks, view.results, path)
    more = [f"And {len(notes) - 5} more rows."] * (len(notes) > 5)
    flash(" ".join([f"Marks read: {len(found)}.", *notes[:5], *more]), "error" if notes else "note")
    return found


ACTIONS: dict[str, Callable[[View], decide.Made]] = {
    "override": override,
    "assign": assign,
    "choose": lambda view: decide.choose(
        view.marks, field("id"), field("attempt"), request.form.get("file") or None, is_team()
    ),
    "time": lambda view: decide.set_time(view.marks, field("id"), moment()),
    "extend": lambda view: decide.extend(view.marks, field("id"), moment(), is_team()),
    "dismiss": lambda view: decide.dismiss(view.marks, field("id")),
    "undo": lambda view: decide.undo(view.marks, request.form.get("number", 0, type=int)),
    "credit": credit,
    "zero-blanks": zero_blanks,
    "item": item,
    "question": lambda view: marking.set_question(
        view.marks, field("question"), number("points"), text("start") == "full"
    ),
    "sheet": sheet,
}


def back() -> str:
    """The page that the form was on. It can only be one of the desk's."""
    given = request.form.get("back", "")
    return given if re.fullmatch(r"\w+(\?[\w=&%+.~-]*)?", given, re.ASCII) else "./"


def save(view: View, made: decide.Made, can_undo: bool = True) -> View:
    comment = "" if "remove" in request.form else text("comment")
    after: View = g.folder.decide(view, made, comment, g.who)
    if can_undo:
        step = [after.marks.decisions[-1].number, back()]
        session["done"] = [*session.get("done", []), step][-UNDO_DEPTH:]
    return after


def apply(make: Callable[[View], decide.Made], can_undo: bool = True) -> None:
    try:
        with g.folder.opened() as view:
            before = {each.student: posted(each) for each in view.results.submissions}
            if not (made := make(view)):
                return
            step = save(view, made, can_undo).marks.decisions[len(view.marks.decisions) :]
        if decide.may_need_grading(step):
            g.folder.grade_new()
        with g.folder.opened() as view:
            now = {each.student: posted(each) for each in view.results.submissions}
    except UserError as error:
        flash(str(error)[:500], "error")
        return
    moved = [id for id, score in now.items() if before.get(id) != score]
    effect = f"{len(moved)} scores moved." if moved else "No score moved."
    if len(moved) == 1:
        whose = "One score" if session.get("hide") else moved[0][:80]
        effect = f"{whose} went from {shown(before.get(moved[0]))} to {shown(now[moved[0]])}."
    flash(f"{'Saved' if can_undo else 'Undone'}. {effect}", "note")


@routes.post("/decide")
def decide_one() -> ResponseReturnValue:
    if action := ACTIONS.get(field("action")):
        apply(action)
    return redirect(back(), 303)


@routes.post("/undo")
def undo_own() -> ResponseReturnValue:
    """Take back this marker's last decision, and show the page on which it was made."""
    if not session.get("done"):
        return redirect(back(), 303)
    *session["done"], (last, page) = session["done"]
    apply(lambda view: decide.undo(view.marks, last), can_undo=False)
    return redirect(page, 303)


@routes.post("/mark")
def mark_answer() -> ResponseReturnValue:
    """For the page's script, which saves each keystroke's change without leaving the page."""
    try:
        with g.folder.opened() as view:
            view = save(view, mark(view))
            made, rubric = view.marks.decisions[-1], view.marks.questions.rubrics[field("question")]
            assert isinstance(made, Mark)
            score = rubric.score(made)
            return {
                "seen": f"{made.answer}-{made.number}",
                "score": "–" if score is None else shown(score),
                "marked": progress(view, rubric)[0],
                "unmarked": unmarked(view.results),
            }
    except UserError as error:
        return {"error": str(error)}, 409


@routes.post("/compare")
def compare() -> ResponseReturnValue:
    with g.folder.opened() as view:
        publish(view.marks.store, view.marks, only_changed=True, compare=True)
    return redirect("similarity.html", 303)


@routes.post("/settings")
def settings() -> ResponseReturnValue:
    """These belong to one browser, so two markers can share a desk."""
    if "who" in request.form:
        session["who"] = text("who")[:60]
    else:
        session["hide"] = not session.get("hide")
    return redirect(back(), 303)
