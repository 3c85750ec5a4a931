"""Text as people save it converts as the clean file does, or gets a message with the remedy."""

import gzip
import re
import shutil
import subprocess
import sys
from pathlib import Path

import deltalake
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from frames import make_frame
from harness import (
    BIN,
    ROOT,
    convert,
    environment,
    predict,
    read,
    refusal,
    run,
    small_disk,
    train,
)

CLEAN = """\
price,town,rooms,sold
1250.5,Ayr,3,yes
0.125,Bath,,no
-7.25,,2,yes
1000000.75,Ayr,10,no
2.5,New Ross,4,no
"""


def contents(path):
    """Every dataset, with NaN made comparable."""
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: (
                found.update({name: repr(item[()].tolist())})
                if isinstance(item, h5py.Dataset)
                else None
            )
        )
    return found


def converted(text, **options):
    Path("in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return contents(convert("in.csv", **options))


def each_line(change, text=CLEAN):
    return "".join(change(number, line) + "\n" for number, line in enumerate(text.splitlines()))


def each_cell(change):
    return each_line(lambda _, line: ",".join(map(change, line.split(","))))


SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "quotes": each_cell(lambda cell: f'"{cell}"'),
    "spaces": each_cell(lambda cell: f" {cell}  "),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": each_cell(lambda cell: f'"{cell}"' if " " in cell else cell or "NA").replace(
        ",", "   "
    ),
    "decimal commas": SEMICOLONS,
    "quoted decimal commas": each_cell(lambda cell: f'"{cell.replace(".", ",")}"'),
    "thousands": CLEAN.replace("1250", '"1,250').replace("0.5,", '0.5",'),
    "German thousands": SEMICOLONS.replace("1250", "1.250").replace("1000000", "1.000.000"),
    "Excel's setting": "sep=;\n" + SEMICOLONS,
    "blank rows": "\n" + CLEAN.replace("no\n", "no\n\n,,,\n  \n"),
    "a title": "Sales, by town\nExported 2024\n\n" + CLEAN,
    "a padded title": "Sales,,,\nYear,2024,,\n,,,\n" + CLEAN,
    "comments": "# made by hand\n# " + CLEAN,
    "last separators": each_line(lambda _, line: line + ","),
    "last separators in rows": each_line(lambda number, line: line + "," * (number > 0)),
    "pandas' index": each_line(lambda number, line: f"{number or ''},{line}"),
    "R's row names": each_line(lambda number, line: f'"{number}",' * (number > 0) + line),
    "a repeated header": CLEAN.replace("-7.25", "price,town,rooms,sold\n-7.25"),
    "exponents": CLEAN.replace("1250.5", "+1.2505E+03").replace("-7", "\u22127"),
    "gzip in two members": gzip.compress(CLEAN[:40].encode()) + gzip.compress(CLEAN[40:].encode()),
    **{word: CLEAN.replace(",,", f",{word},") for word in ("NA", "?", "NULL", "nan", "#N/A")},
    **{word: CLEAN.replace("Bath,", f"Bath,{word}") for word in ("None", "-", "#DIV/0!")},
}


def test_the_clean_file_is_stored_and_described():
    assert converted(CLEAN, label="sold") == {
        "X": "[[1250.5, 0.0, 3.0], [0.125, 1.0, nan], [-7.25, nan, 2.0], [1000000.75, 0.0, 10.0], "
        "[2.5, 2.0, 4.0]]",
        "categories/1": "[b'Ayr', b'Bath', b'New Ross']",
        "classes": "[b'yes', b'no']",
        "columns": "[b'price', b'town', b'rooms']",
        "y": "[0.0, 1.0, 0.0, 1.0, 1.0]",
    }
    assert Path("convert.log").read_text().splitlines()[:-1] == [
        "in.csv: CSV; separated by commas; decimal points; a header on line 1",
        "label: sold, text: 'yes', 'no'",
        "numbers: 2 features",
        "categories: town (3)",
        "missing: 2 cells, in town (1), rooms (1)",
    ]


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it(way):
    assert converted(SAVED[way]) == converted(CLEAN)


def test_with_no_header_the_first_row_is_data():
    rows = CLEAN.partition("\n")[2]
    clean = converted(CLEAN, label="sold")
    assert converted(rows, names="price,town,rooms,sold", label="sold") == clean
    assert converted(CLEAN.upper()[:22] + rows, names="price,town,rooms,sold", label=3) == clean
    del clean["columns"]
    assert converted(rows, label=3) == converted("A title\n" + rows, label=3) == clean
    assert "no header, so line 2 is data" in Path("convert.log").read_text()


def test_a_pipe_several_files_and_several_ranks_give_the_same_bytes():
    converted(CLEAN, label="sold")
    expected = Path("converted.h5").read_bytes()
    command = [BIN / "pando", "convert", "-", "--out", "piped.h5", "--label", "sold"]
    subprocess.run(command, input=gzip.compress(CLEAN.encode()), env=environment(), check=True)
    assert Path("piped.h5").read_bytes() == expected
    lines = CLEAN.splitlines()
    Path("a.csv").write_text("\n".join(lines[:3]))
    Path("b.tsv").write_text(
        "\n".join("\t".join(x.split(",")[::-1]) for x in lines[:1] + lines[3:])
    )
    assert Path(convert("a.csv", "b.tsv", label="sold", ranks=2)).read_bytes() == expected


def test_numbers_are_parsed_as_float64_and_then_narrowed():
    cells = ["1.00000005960464477539062500001", "7.038531e-26", "1e39", "-1e999", "1e-50", "-inf"]
    converted("x\n" + "\n".join(cells))
    with np.errstate(over="ignore"):
        assert np.array_equal(read("converted.h5", "X")[:, 0], np.array(cells, "f8").astype("f4"))


def test_types_are_settled_past_the_sample():
    rows = "".join(f"{row},,,\n" for row in range(400_000))
    converted(f"n,late,later,truth\n{rows}1,word,2.5,TRUE\n")
    assert read("converted.h5", "X")[-1].tolist() == [1, 0, 2.5, 1]
    assert read("converted.h5", "categories/1").tolist() == [b"word"]
    Path("in.csv").write_text(f"n,a,b,c\n{rows}oops,,,\n")
    assert "line 400002, column 0 ('n'): 'oops'" in refusal("convert", "in.csv", out="o.h5")


STRAY = CLEAN.replace(",10,", ",ten,")
MISTAKES = [
    (STRAY, {}, "in.csv, line 5, column 2 ('rooms'): 'ten' is not a number"),
    (STRAY.replace("Bath", '"Ba\nth"'), {}, "line 6, column 2"),
    ("a,b\n" + "1,unknown\n" * 20 + "1,5\n", {}, "--missing unknown"),
    ("a,b\n" + "1,unknown\n" * 30_000 + "1,5\n", {}, "'unknown' is not a plain one"),
    ("a,b\n1,$5\n2,$7.50\n", {}, "'$5' is not a plain one"),
    ("a,b\n1,5%\n2,7%\n", {}, "give --categorical b"),
    (CLEAN.replace("2,yes", "yes"), {}, "line 4 has 3 cells, but the table has 4 columns"),
    (CLEAN.replace("New Ross", "Ross, New"), {}, "line 6 has 5 cells"),
    (CLEAN.replace("New", '"New'), {}, "line 6: a quote is never closed"),
    ("a;b\n1,234;5\n2,500;6\n", {}, "give --decimal point or --decimal comma"),
    ("a;b\n1.234;5\n2.500;6\n", {}, "line 2: '1.234' may have a decimal mark or"),
    ("town,2019,2020,2021\nAyr,5,9,2\nBath,1,1,7\n", {}, "line 1 may be a header or data"),
    ("a,2019\n1,5\n2,6\n", {}, "give --header yes or --header no"),
    ("a,b\nm,kg\n1,2\n3,4\n5,6\n", {}, "lines 1 and 2 both look like a header"),
    ("a,a,b\n1,2,3\n", {}, "two columns named 'a'"),
    (
        CLEAN.replace("Ayr", "Aÿr").encode("latin-1"),
        {},
        "line 2, column 1 ('town'): the text is not",
    ),
    (CLEAN.encode("utf-16"), {}, "save it as UTF-8"),
    (gzip.compress(CLEAN.encode())[:-9], {}, "cut short"),
    (b"PK\3\4\0\0", {}, "a zip file or a workbook"),
    (b"PAR1 and nothing", {}, "cannot read in.csv: "),
    ("", {}, "has no rows"),
    ("a,b\n", {}, "has no rows of data"),
    ("a,b\n" + "x" * (1 << 27), {}, "longer than the limit of 64.0 MiB"),
    (CLEAN, {"label": "sould"}, "did you mean 'sold'?"),
    (CLEAN, {"label": "SOLD"}, "did you mean 'sold'?"),
    ("1,5\n3,4\n", {"label": "sold"}, "has no header, and 2 columns"),
    (CLEAN, {"names": "a,b"}, "--names has 2 names, but in.csv has 4 columns"),
    (CLEAN, {"label": "sold", "drop": 3}, "--label and --drop both name"),
    (CLEAN, {"weight": "town"}, "'Ayr' is not a number"),
    (CLEAN, {"out": "in.csv"}, "writing would destroy one"),
    ("1 1:2\n0 1:3 2:x\n", {}, "line 2: '2:x' does not have a number"),
    ("1 1:2 3:1 1:4\n", {}, "the index 1 comes twice"),
    ("1 99999999999:2\n", {}, "past the limit of 1,000,000 columns"),
    ("1 qid:1 1:2\n0 1:3\n", {}, "all rows must have one query id"),
    ("1,2 1:2\n0 1:3\n", {}, "is several labels"),
]


@pytest.mark.parametrize("case", range(len(MISTAKES)), ids=[case[2] for case in MISTAKES])
def test_a_mistake_gets_one_line_and_leaves_nothing(case):
    text, options, named = MISTAKES[case]
    Path("in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    Path("o.h5").write_text("earlier")
    assert named in refusal("convert", "in.csv", **{"out": "o.h5", **options})
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "o.h5"]
    assert Path("o.h5").read_text() == "earlier"


def test_the_options_that_messages_name_settle_the_matter():
    assert converted(STRAY, missing="ten") == converted(CLEAN.replace(",10,", ",,"))
    assert converted(CLEAN.replace(",10,", ",-9.0,"), missing=-9) == converted(STRAY, missing="ten")
    assert converted(STRAY, categorical="rooms")["categories/2"] == "[b'3', b'2', b'ten', b'4']"
    assert converted("a;b\n1,234;5\n", decimal="point")["X"] == "[[1234.0, 5.0]]"
    assert converted("a;b\n1,250;5\n", decimal="comma")["X"] == "[[1.25, 5.0]]"
    assert converted("a,2019\n1,5\n", header="yes")["columns"] == "[b'a', b'2019']"
    assert converted("a,b\nm,kg\n1,5\n", skip_lines=2, names="a,b") == converted("a,b\n1,5\n")
    assert converted("a,b\n1,NA\n2,ZA\n", usual_missing="false")["categories/1"] == "[b'NA', b'ZA']"


def test_numbers_among_words_get_a_warning():
    converted("a,b\n1,x\n2,y\n3,z\n4,7\n")
    assert (
        "warning: b is mostly words, so its numbers, such as 7" in Path("convert.log").read_text()
    )


def test_a_full_disk_leaves_nothing():
    make_frame(20_000).to_csv("in.csv")
    prefix = small_disk('"$@"; status=$?; ls -A small; exit $status')
    done = run("convert", "in.csv", out="small/o.h5", prefix=prefix, status=1)
    assert re.search("cannot write small/o.h5: .*No space left", done.stderr, re.S)
    assert done.stdout == ""


def test_libsvm_has_queries_and_matches_files_of_other_widths():
    Path("a.svm").write_text("1 qid:7 1:1 4:2 # c\n-1 qid:7 2:3\n-1 qid:9\n" * 9)
    assert read(convert("a.svm", out="a.h5"), "qid")[:3].tolist() == [7, 7, 9]
    train("a.h5", objective="binary:logistic", rounds=3, min_child_weight=0)
    answers = predict("a.h5")
    Path("b.svm").write_text("-1 2:3\n-1\n")
    Path("c.svm").write_text("1 1:1 4:2 9:5\n")
    assert np.array_equal(predict([convert(f"{x}.svm", out=f"{x}.h5") for x in "cb"]), answers[:3])
    Path("b.svm.query").write_text("1\n1\n")
    assert read(convert("b.svm", "b.svm"), "qid").tolist() == [0, 1, 2, 3]
    for sizes, named in (("1\n", "end before this row"), ("1\n2\n", "have more rows than b.svm")):
        Path("b.svm.query").write_text(sizes)
        assert named in refusal("convert", "b.svm", out="o.h5")


def test_parquet_keeps_its_types():
    columns = {
        "country": ["NA", "12", None],
        "small": pa.array([0.1, None, 7.038531e-26], pa.float32()),
        "point": [{"x": 1}, {"x": 2}, None],
        "pair": pa.array([[1, 2], [3, 4], [None, None]], pa.list_(pa.int8(), 2)),
        "ragged": [[1], [], None],
    }
    pq.write_table(pa.table(columns), "t.parquet")
    found = contents(convert("t.parquet"))
    assert found["columns"] == "[b'country', b'small', b'point_x', b'pair_0', b'pair_1']"
    assert found["categories/0"] == "[b'NA', b'12']"
    small = read("converted.h5", "X")[:, 1]
    assert np.array_equal(small, columns["small"].to_numpy(zero_copy_only=False), equal_nan=True)
    assert "ragged left out" in Path("convert.log").read_text()


def test_a_delta_table_gives_its_current_rows_and_partitions():
    frame = make_frame(300)
    deltalake.write_deltalake("my lake", frame[:200], partition_by=["kind"])
    deltalake.write_deltalake("my lake", frame[200:], mode="append")
    deltalake.DeltaTable("my lake").delete("count > 5")
    convert("my lake", label="label")
    current = frame[frame["count"] <= 5]
    assert sorted(read("converted.h5", "y")) == sorted(current["label"].astype("f4"))
    assert sorted(read("converted.h5", "categories/4")) == [b"x", b"y", b"z"]


def test_without_deltalake_it_says_what_to_install():
    deltalake.write_deltalake("lake", make_frame(10))
    Path("bare").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    Path("bare").chmod(0o755)
    for python, named in (("./bare", "-m pip install pyarrow"), ("absent", "install Python with")):
        assert named in refusal("convert", "lake", out="o.h5", env={"PANDO_PYTHON": python})


def test_files_of_each_format_still_open():
    kept = ROOT / "tests/fixtures/format-2"
    options = {"data": kept / "converted.h5", "model": kept / "model.json", "keep": "id"}
    run("predict", out="p.csv", output="class", **options)
    assert Path("p.csv").read_text() == (kept / "classes.csv").read_text()
    shutil.copytree(kept / "checkpoints", "saved")
    model, summary = train(kept / "converted.h5", rounds=2, max_depth=2, checkpoint="saved")
    # XGBoost's copy of the categories is all that has been added since.
    model = re.sub(rb'"cats":\{"enc".*?"sorted_idx":\[.*?\]\},', b"", model)
    assert (model, summary["resumed_from_round"]) == ((kept / "model.json").read_bytes(), 2)
    Path("newer.h5").write_bytes((kept / "converted.h5").read_bytes())
    with h5py.File("newer.h5", "r+") as file:
        file.attrs["pando_data_format"] = 2
    assert "from a newer pando" in refusal("train", data="newer.h5", model="m.json")
