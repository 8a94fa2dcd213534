"""Whatever `csv.writer` writes is read back as the same cells, or refused with the cause."""

import csv
import io
import random
import unicodedata

import pytest

import bandits_jax as bj
from bandits_jax.tables.delimited import SEPARATORS
from bandits_jax.tables.reader import read_table

NAMES = ["task", "worker", "label", "gold"]
WESTERN = [*'abcXYZ0179.-_#=\\\'""  ,,;|\t\n', "\r\n", "\r", "€5", "Ñuño", "Zoë", "l’été", "NA"]
WORLDWIDE = [*WESTERN, *"≥−Ж田😀\u2028\x85\xa0", "e\u0301", "Ã©"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
TABLES = 40


def random_rows(rng, pieces):
    def cell():
        return "".join(rng.choices(pieces, k=rng.choice([0, 1, 2, 4, 12])))

    return [[f"t{cell()}", f"w{cell()}", cell(), cell()] for _ in range(rng.randint(1, 12))]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("separator", SEPARATORS)
def test_cells_survive_the_round_trip(tmp_path, separator, header, encoding):
    rng, path, refusals = random.Random(f"{separator}{header}{encoding}"), tmp_path / "t.csv", []
    for _ in range(TABLES):
        rows = random_rows(rng, WESTERN if encoding == "cp1252" else WORLDWIDE)
        # Between spaces, only quotes can mark an empty cell or keep a tab inside one.
        quoting = (
            csv.QUOTE_ALL if separator == " " else rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        )
        end, written = rng.choice(["\r\n", "\n", "\r"]), io.StringIO()
        writer = csv.writer(written, delimiter=separator, quoting=quoting, lineterminator=end)
        writer.writerows([NAMES] * header + rows)
        text = written.getvalue()
        path.write_bytes(text.encode(encoding))
        try:
            table = read_table(str(path), NAMES if header else range(4), header)
        except bj.InputError as error:
            # Without a byte-order mark, UTF-16 that holds a control code may pass for binary.
            if not (encoding.startswith("utf-16-") and "\x85" in text and "control" in str(error)):
                refusals.append(str(error))
            continue
        expected = [[unicodedata.normalize("NFC", cell).strip() for cell in row] for row in rows]
        assert table.cells.to_numpy().tolist() == expected, repr(text)
    # A few characters without a byte-order mark may be text in either byte order.
    causes = ["may be separated by"] + ["save it in UTF-8"] * encoding.startswith("utf-16-")
    assert all(any(cause in message for cause in causes) for message in refusals), refusals
    assert len(refusals) <= (0 if header else TABLES // 10)
