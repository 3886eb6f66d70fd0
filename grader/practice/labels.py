"""A figure's labels in the student's language, where this machine has a font for it."""

from typing import TYPE_CHECKING

import click

from grader.core.language import say, spoken, tr

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Those of Windows, macOS and Linux. matplotlib may know only the first face in a Noto collection.
CHINESE_FONTS = (
    *("Microsoft YaHei", "DengXian", "SimHei", "SimSun"),
    *("PingFang SC", "Hiragino Sans GB", "Heiti SC", "Arial Unicode MS"),
    *("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Source Han Sans CN"),
    *("WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Noto Sans CJK JP", "Droid Sans Fallback"),
)


def translate_labels(figure: "Figure") -> None:
    """Without such a font they stay English, since every character would be an empty box."""
    from matplotlib.font_manager import fontManager
    from matplotlib.text import Text

    if spoken() == "en":
        return
    installed = set(fontManager.get_font_names())
    if not (font := next((name for name in CHINESE_FONTS if name in installed), None)):
        click.echo(tr("No Chinese font was found, so the figure is labelled in English."))
        return
    family = ["DejaVu Sans", font]
    for axis in (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)):
        labels = [each.get_text() for each in axis.get_ticklabels()]
        if (said := list(map(say, labels))) != labels:
            axis.set_ticks(axis.get_ticklocs(), said, fontfamily=family)
    for text in figure.findobj(Text):
        if (label := say(text.get_text())) != text.get_text():
            text.set(text=label, fontfamily=family)
