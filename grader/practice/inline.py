"""An experiment whose table, observations and figure appear below a notebook's cell."""

import base64
import io
from collections.abc import Iterable

from IPython.display import DisplayHandle, publish_display_data

from grader.practice.display import show
from grader.practice.lab import Lab, Outcome, plain_table


class InlineLab(Lab):
    def show(self) -> None:
        self.run(picture := io.BytesIO())
        if self.drawn is not None:
            data = base64.b64encode(picture.getvalue()).decode()
            publish_display_data({"image/png": data, "text/plain": repr(self.drawn)})

    def _collect(self, done: Iterable[Outcome], count: int) -> list[Outcome]:
        outcomes: list[Outcome] = []
        bar = DisplayHandle()
        bar.display({"text/html": "<progress></progress>"}, raw=True)
        try:
            for outcome in done:
                outcomes.append(outcome)
                html = f'<progress value="{len(outcomes)}" max="{count}"></progress>'
                bar.update({"text/html": html}, raw=True)
        finally:
            bar.update({"text/html": ""}, raw=True)
        return outcomes

    def _show_table(self, header: list[str], rows: list[list[str]]) -> None:
        show(plain_table(header, rows), "table", header, rows)

    def _show_text(self, text: str) -> None:
        show(text, "paragraph", text)
