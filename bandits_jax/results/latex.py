"""A table of scores as LaTeX that needs no package."""

import re

import pandas as pd

from bandits_jax.results.digits import with_error

MOST_COLUMNS = 5
"""Of scores, so that a table fits a page's width. More go into further tables."""
MOST_ROWS = 40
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


def escaped(text: object) -> str:
    text = f"{text:.6g}" if isinstance(text, float) else str(text)
    return re.sub(r"[\s\x00-\x1f]+", " ", text).translate(str.maketrans(ESCAPES))


def cell(mean: float, error: float, bold: bool) -> str:
    text = re.sub(r"e\+?(-?)0*(\d+)", r"\\cdot 10^{\1\2}", with_error(mean, error, r" \pm "))
    text = text.replace("inf", r"\infty")
    return rf"{{\boldmath${text}$}}" if bold else f"${text}$"


def tables(cells: pd.DataFrame, conditions: list[str], comment: str) -> str:
    """`cells` has the `conditions`, `learner` and `cell`. The longer of the first two runs down."""
    cells = cells.assign(
        **{x: cells[x].map(escaped, na_action="ignore") for x in [*conditions, "learner"]}
    )
    cells = cells.fillna("")
    cases, learners = cells[conditions].drop_duplicates(), list(cells.learner.unique())
    if conditions and len(cases) >= min(len(learners), MOST_COLUMNS + 1):
        down, across = conditions, cells.learner
    else:
        names = [
            [f"{escaped(x)}={row[x]}" for x in conditions if row[x]] for _, row in cells.iterrows()
        ]
        down, across = ["learner"], [", ".join(x) or escaped(cells.metric.iloc[0]) for x in names]
    wide = cells.assign(across=list(across)).pivot_table(
        "cell", down, "across", "first", sort=False
    )
    parts = [
        _tabular(wide.iloc[top : top + MOST_ROWS, left : left + MOST_COLUMNS].fillna(""))
        for top in range(0, len(wide), MOST_ROWS)
        for left in range(0, wide.shape[1], MOST_COLUMNS)
    ]
    return f"% {comment}\n" + "\n\\medskip\n\n".join(parts)


def _tabular(wide: pd.DataFrame) -> str:
    header = [*map(escaped, wide.index.names), *wide.columns]
    index = wide.index.to_frame().values.tolist()
    rows = [[*names, *scores] for names, scores in zip(index, wide.values.tolist(), strict=True)]
    head, *body = (" & ".join(row) + r" \\" for row in [header, *rows])
    columns = "l" * wide.index.nlevels + "c" * wide.shape[1]
    lines = [
        rf"\noindent\begin{{tabular}}{{{columns}}}",
        r"\hline",
        head,
        r"\hline",
        *body,
        r"\hline",
    ]
    return "\n".join([*lines, r"\end{tabular}", ""])
