"""The derivation proper: a section for each layer, from the output back, and the summary."""

from collections.abc import Sequence
from dataclasses import replace

from ...engine.steps import Derivation, Part, Reason, Rule, Section, Step
from ..page import Text
from ..prose import Prose
from ..writer import Line, Writer
from .chains import blanked, in_form, layer_range, pruned, show

_ROOM = 2  # free lines on an exercise sheet, for each link that the student must find


def backpropagation(writer: Writer, derivation: Derivation) -> None:
    writer.heading(writer.say("heading.backpropagation"), 2)
    writer.state(
        writer.say("backpropagation.opening", "layer" if derivation.model.output else ""),
        writer.say("sheet.instruction") if writer.options.sheet == "exercise" else (),
    )
    for part in derivation.sections:
        section(writer, derivation, part)


def section(writer: Writer, derivation: Derivation, part: Section) -> None:
    prose, form = Prose(writer, derivation), writer.options.form
    writer.heading(_heading(writer, part), 3)
    if part.layers:
        writer.state(writer.say("backpropagation.layers", **layer_range(writer, part.layers)))
    if form == "matrix":
        _matrices_alone(writer, prose, part)
        return
    for step in part.steps:
        if writer.options.detail == "steps" or step.reason.rule is not Rule.WRITTEN_OUT:
            _step(writer, prose, prose.opening(step), [step])
    if form == "both" and (matrices := _new_matrices(writer, part)):
        # One display holds them all, under the sentence of the one that is least obvious.
        telling = (
            step.reason for rule in (Rule.TRANSPOSE, Rule.OUTER) for step in matrices if step.reason.rule is rule
        )
        _step(writer, prose, [prose.sentence(next(telling, Reason(Rule.MATRIX)))], matrices)


def lone_step(writer: Writer, derivation: Derivation, step: Step) -> None:
    """Any one step with its prose."""
    prose = Prose(writer, derivation)
    if step.reason.rule is Rule.ASSUMED:
        writer.lead(*prose.opening(step))
        writer.display([Line([step.left], [], step.key)])
    elif step.reason.rule is Rule.UPDATE:
        show(writer, prose.sentence(step.reason), [step], assignment)
    else:
        _step(writer, prose, prose.opening(step), [step])


def summary(writer: Writer, derivation: Derivation, derived: bool) -> None:
    """`derived` says whether the steps stand above. If so, an exercise sheet does not ask for the results again."""
    prose, form, asks = Prose(writer, derivation), writer.options.form, writer.options.sheet == "exercise"
    writer.heading(writer.say("heading.summary"), 2)
    if not (asks and derived):
        steps = in_form(derivation.summary, form)
        lead = writer.say("summary.backward", "time" if derivation.model.time_sizes else "")
        show(writer, lead, steps, blanked if asks else Line.of)
        earlier = [step for part in derivation.sections for step in part.steps]
        conventions = [remark for step in earlier for remark in step.remarks if remark.rule is not Rule.DIRECT]
        writer.state(*prose.remarks(steps), *prose.unsaid(conventions))
    if updates := in_form(derivation.updates, form):
        lead = writer.say("rule.update", rate=derivation.rate)
        show(writer, lead, updates, assignment)


def assignment(step: Step) -> Line:
    return Line.of(step, "←")


def _step(writer: Writer, prose: Prose, lead: Sequence[Text], steps: Sequence[Step]) -> None:
    """A paragraph, the chains that it leads to, and what needs saying after them."""
    steps = [pruned(writer, step) for step in steps]
    writer.lead(*lead, exercise=True)
    if writer.options.sheet == "exercise":
        lines = [blanked(step) for step in steps]
        writer.display(lines, room=_ROOM * sum(len(step.links) for step in steps))
        questions = [
            replace(step, links=step.links[: len(line.sides) - 2]) for step, line in zip(steps, lines, strict=True)
        ]
        writer.state(*prose.remarks(questions))
        return
    explained = [prose.links(step) for step in steps]
    writer.display([Line(s.sides, relations, s.key) for s, (relations, _) in zip(steps, explained, strict=True)])
    writer.state(*(sentence for _, sentence in explained), *prose.remarks(steps))


def _new_matrices(writer: Writer, part: Section) -> list[Step]:
    """The matrix forms that say more than the index form. A scalar's does not."""
    ends = {(writer.printer.math(step.left), writer.printer.math(step.result)) for step in part.steps}
    return [m for m in part.matrices if (writer.printer.math(m.left), writer.printer.math(m.result)) not in ends]


def _matrices_alone(writer: Writer, prose: Prose, part: Section) -> None:
    """Each result in matrix form, or with its steps in index form where it has none."""
    matrices = {key: matrix for matrix in part.matrices for key in matrix.reason.cites}
    needed = {result.index.quantity for result in prose.derivation.summary}
    needed -= {matrix.quantity for matrix in part.matrices}
    for step in part.steps:
        if step.key in matrices:
            lead = [writer.say("backpropagation.whole", entry=writer.names([step.quantity]))]
            _step(writer, prose, lead, [matrices[step.key]])
        elif step.quantity in needed and step.reason.rule is not Rule.WRITTEN_OUT:
            _step(writer, prose, prose.opening(step), [step])


def _heading(writer: Writer, part: Section) -> Text:
    targets = writer.names(part.targets)
    if part.layers:
        return writer.say("heading.any_layer", targets=targets)
    if part.part is Part.OTHER and not targets:
        reached = list(dict.fromkeys(step.quantity for step in part.steps if step.quantity))
        return writer.say("heading.through", names=writer.names(reached[-3:]))
    return writer.say(f"heading.{part.part.value}", "many" if part.targets[1:] else "", targets=targets)
