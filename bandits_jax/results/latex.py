"""A table of scores as LaTeX that needs no package."""

import re
import unicodedata

import pandas as pd

from bandits_jax.results.digits import as_setting, with_error

LINE = 69
"""The digits that fit the width of a page. More columns go into further tables."""
COLUMN_GAP, WIDE, NARROW, BOLD = 2.4, 1.65, 0.65, 1.15
MOST_ROWS = 40
RULE = r"\hline"
Column = list[str]
ESCAPES = {x: f"\\{x}" for x in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\textasciigrave{}",
    # Braces keep these from becoming a dash, or an argument of the last row's end.
    "-": "{-}",
    "[": "{[}",
    "*": "{*}",
}


GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
ESCAPES |= {"≤": r"$\le$", "≥": r"$\ge$"}
for _letter in GREEK:
    _name = unicodedata.name(_letter).split()[-1].replace("LAMDA", "LAMBDA")
    ESCAPES[_letter] = f"$\\{_name.title() if _letter.isupper() else _name.lower()}$"


def escaped(text: object) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", as_setting(text)).translate(str.maketrans(ESCAPES))


def cell(mean: float, error: float, bold: bool) -> str:
    text = re.sub(r"e\+?(-?)0*(\d+)", r"\\cdot 10^{\1\2}", with_error(mean, error, r" \pm "))
    text = text.replace("inf", r"\infty")
    return rf"{{\boldmath${text}$}}" if bold else f"${text}$"


def tables(cells: pd.DataFrame, conditions: list[str], comment: str) -> str:
    """`cells` has the `conditions`, `learner` and `cell`. The longer of the first two runs down."""
    keys = [*(conditions or ["metric"]), "learner"]
    names = pd.DataFrame(
        {escaped(x): cells[x].map(escaped, na_action="ignore") for x in keys}
    ).fillna("")
    cases, learners = (
        pd.MultiIndex.from_frame(x) for x in (names.iloc[:, :-1], names.iloc[:, -1:])
    )
    down, across = (cases, learners) if cases.nunique() > learners.nunique() else (learners, cases)
    found = dict(zip(zip(down, across, strict=True), cells.cell, strict=True))
    rows, parts = list(down.unique()), []
    for top in range(0, len(rows), MOST_ROWS):
        shown, blank = rows[top : top + MOST_ROWS], [""] * across.nlevels
        stubs = [
            [*blank[1:], name, *(row[i] for row in shown)] for i, name in enumerate(down.names)
        ]
        if down is learners and conditions:
            stubs[0][: across.nlevels] = across.names
        scores = [[*x, *(found.get((row, x), "") for row in shown)] for x in across.unique()]
        parts += [_tabular(stubs, x, across.nlevels) for x in _fitting(stubs, scores)]
    return f"% {comment}\n" + "\n\\medskip\n\n".join(parts)


def _fitting(stubs: list[Column], scores: list[Column]) -> list[list[Column]]:
    """The scores in groups that fit on a line beside the stubs."""
    groups: list[list[Column]] = [[]]
    for column in scores:
        if groups[-1] and sum(map(_width, [*stubs, *groups[-1], column])) > LINE:
            groups.append([])
        groups[-1].append(column)
    return groups


def _width(column: Column) -> float:
    def of(text: str) -> float:
        glyphs = re.findall(r"\\[a-zA-Z]+|\\.|[^{}$^]", text.replace(r"\boldmath", ""))
        widths = (
            NARROW if x in ". " else WIDE if x[0] in "\\mw" or x.isupper() else 1 for x in glyphs
        )
        return sum(widths) * (BOLD if r"\boldmath" in text else 1)

    return COLUMN_GAP + max(map(of, column))


def _tabular(stubs: list[Column], scores: list[Column], headers: int) -> str:
    rows = [" & ".join(row) + r" \\" for row in zip(*stubs, *scores, strict=True)]
    opening = rf"\noindent\begin{{tabular}}{{{'l' * len(stubs)}{'c' * len(scores)}}}"
    lines = [opening, RULE, *rows[:headers], RULE, *rows[headers:], RULE, r"\end{tabular}"]
    return "\n".join(lines) + "\n"
