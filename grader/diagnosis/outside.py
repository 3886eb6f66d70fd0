"""Name the code outside a wrong function that its answers depend on."""

from grader.diagnosis.finding import Cause
from grader.source.program import Program


def outside_causes(program: Program, function: str) -> list[Cause]:
    causes = []
    for each in program.functions[function].outside if function in program.functions else []:
        place = program.listing.place(each.line)
        if each.is_changed:
            text = (
                f"It uses `{each.name}`, which {place} changes further down: the last value counts."
            )
            causes.append(Cause("uses a name that later code changes", text))
        else:
            text = f"It reads the variable `{each.name}` from {place}, outside the function. Use its arguments instead."
            causes.append(Cause("reads a global variable", text))
    return causes
