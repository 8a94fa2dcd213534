"""Finding a font for names in any script."""

import logging
import unicodedata
from collections.abc import Iterable

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

log = logging.getLogger(__name__)


def find_fonts(figures: Iterable[Figure]) -> None:
    """Add installed fonts to each text that needs them, and name those that none can draw."""
    texts = [x for figure in figures for x in figure.findobj(Text) if not x.get_text().isascii()]
    lacking = [_lacking(x.get_text(), font_manager.findfont(x.get_fontproperties())) for x in texts]
    wanted = set().union(*lacking)
    families: list[str] = []
    for font in sorted(
        font_manager.fontManager.ttflist, key=lambda x: ("Sans" not in x.name, x.name)
    ):
        usable = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if wanted and usable and (rest := _lacking(wanted, font.fname)) != wanted:
            wanted, families = rest, [*families, font.name]
    undrawable = []
    for text, characters in zip(texts, lacking, strict=True):
        if characters:
            text.set_fontfamily([*text.get_fontfamily(), *families])
        if characters & wanted:
            undrawable.append(text.get_text())
            codes = {ord(x): f"<{ord(x):X}>" for x in characters & wanted}
            text.set_text(text.get_text().translate(codes))
    if undrawable:
        names = ", ".join(map(repr, dict.fromkeys(undrawable)))
        log.warning("No installed font can draw %s: the figures show character codes", names)


def _lacking(characters: Iterable[str], path: str) -> set[str]:
    font = FT2Font(path)
    shown = (x for x in characters if x != "\n" and unicodedata.category(x) != "Cf")
    return {x for x in shown if not font.get_char_index(ord(x))}
