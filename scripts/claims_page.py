"""Write docs/claims.md and its two figures from a default reproduction, saved in FOLDER."""

import shutil
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
FIGURES = {"figure_08.png": "ablation.png", "poster_frontier.png": "frontier.png"}
OPENING = """# The sources' claims

[Reproduction](reproduction.md#how-claims-are-judged) explains the columns. These are the tables
of the default command, with 100 seeds and the root seed 0.
`python scripts/claims_page.py FOLDER` runs it and writes this page.

"""

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    subprocess.run([sys.executable, "-m", "bandits_jax", "reproduce", f"out={folder}"], check=True)
    (DOCS / "claims.md").write_text(OPENING + (folder / "claims.md").read_text("utf-8"), "utf-8")
    for name, shown in FIGURES.items():
        shutil.copy(folder / "figures" / name, DOCS / "figures" / shown)
