"""A written answer as HTML, for the desk, the student's page and nbgrader's formgrader."""

from markupsafe import Markup

from grader.core.language import tr
from grader.output.markdown import PICTURE, markdown
from grader.output.text import printable
from grader.source.written import Answer

# Past this many characters an answer is shown as typed, so that no file can make a page slow.
MAX_MARKDOWN = 30_000


def answer_html(answer: Answer) -> Markup:
    if not answer.pieces:
        return Markup('<p class="soft">{}</p>').format(tr("No answer was found."))
    guess = tr("Nothing is in the answer's own place. This is the other text in the file.")
    parts = [Markup('<p class="soft">{}</p>').format(guess)] if answer.is_guess else []
    left = MAX_MARKDOWN
    for piece in answer.pieces:
        left -= 0 if piece.is_code else max(len(piece.text), 100)
        if piece.is_code or left < 0:
            parts.append(Markup("<pre>{}</pre>").format(printable(piece.text)))
        else:
            parts.append(markdown(piece.text, piece.pictures))
        for kind, text in piece.outputs:
            if kind == "text/plain":
                parts.append(Markup('<pre class="output">{}</pre>').format(printable(text)))
            elif PICTURE.fullmatch(address := f"data:{kind};base64,{text}"):
                parts.append(Markup('<p><img src="{}" alt=""></p>').format(address))
    return Markup("").join(parts)
