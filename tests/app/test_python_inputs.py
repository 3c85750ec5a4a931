"""Whatever holds the rows in Python, the model is the command line's."""

import bz2
import gzip
import lzma
import tracemalloc
from pathlib import Path

import deltalake
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pytest
from scipy import sparse

import pandoboost
from harness import convert, make_rows, predict, train, write
from pandoboost import InputError, PandoWarning, Table
from scripts import make_orders

# Any warning fails a test, except the one that the shops' names earn on the command line too.
pytestmark = pytest.mark.filterwarnings(
    "error::pandoboost.PandoWarning", "ignore:.* has categories that are not ASCII"
)


def model_of(data, y=None, **params):
    return pandoboost.train({"rounds": 5, "device": "cpu", **params}, data, y).to_json().encode()


def batches_of(frame):
    table = pa.Table.from_pandas(frame)
    return pa.concat_tables([table[:7], table[7:7], table[7:900], table[900:]])


FRAMES = {
    "pandas": lambda frame: frame,
    "pandas objects": lambda frame: frame.astype({"shop": object, "gift": object}),
    "pandas with Arrow types": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "pandas with an index": lambda frame: frame.set_index(frame.index[::-1].astype(str)),
    "polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
    "Arrow in batches": batches_of,
    "an Arrow stream": lambda frame: batches_of(frame).to_reader(),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_gives_the_model_and_predictions_of_its_parquet_file(kind):
    frame, convert_frame = make_orders(), FRAMES[kind]
    frame.to_parquet("t.parquet")
    expected, _ = train("t.parquet", label="y", rounds=5)
    assert model_of(convert_frame(frame), "y") == expected
    assert model_of(convert_frame(frame.drop(columns="y")), frame["y"]) == expected
    model, scores = pandoboost.Booster.load("model.json"), predict("t.parquet")
    shuffled = frame[frame.columns[::-1]]
    assert np.array_equal(model.predict(convert_frame(shuffled)), scores)
    for row in range(20):
        assert model.predict(convert_frame(shuffled[row : row + 1])) == scores[row]


def test_arrays_beside_a_frame_count_as_its_columns():
    frame = make_orders().assign(y=lambda rows: rows["account"] % 3)
    beside = {
        "weight": np.random.default_rng(0).random(len(frame)),
        "base_margin": np.linspace(0, 1, len(frame)),
        "fold_group": [f"g{row % 40}" for row in range(len(frame))],
    }
    frame.assign(**beside).to_parquet("t.parquet")
    columns = {name: name for name in beside}
    expected, _ = train("t.parquet", label="y", rounds=5, valid_fraction=0.3, **columns)
    weight, margin, groups = beside.values()
    table = Table(frame, "y", sample_weight=weight, base_margin=margin, groups=groups)
    assert model_of(table, valid_fraction=0.3) == expected
    with pytest.raises(InputError, match="`weight` names a column of the frame, but an array"):
        model_of(table, weight="size")


def test_categories_of_any_type_are_categories():
    frame = make_orders()[["size", "count", "y"]]
    frame.to_parquet("t.parquet")
    expected, _ = train("t.parquet", label="y", rounds=5, categorical="count")
    assert model_of(frame.astype({"count": "category"}), "y") == expected
    assert model_of(frame.astype({"count": float}).astype({"count": "category"}), "y") == expected
    binned = frame.assign(count=pd.cut(frame["size"], 3))
    assert b"(-" in model_of(binned, "y")


class OnAGpu:
    """Offers its rows as CuPy, PyTorch and JAX do: through DLPack, as a copy on the host."""

    def __init__(self, array):
        self.array, self.shape = array, array.shape

    def __len__(self):
        return len(self.array)

    def __getitem__(self, rows):
        return OnAGpu(self.array[rows])

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, dl_device=None, **options):
        assert dl_device == (1, 0)
        return self.array.copy().__dlpack__(**options)


def unaligned(x):
    memory = np.zeros(x.nbytes + 1, np.uint8)
    moved = memory[1:].view(x.dtype).reshape(x.shape)
    moved[:] = x
    return moved


ARRAYS = {
    **{
        kind: lambda x, kind=kind: x.astype(kind)
        for kind in ("f2", "f8", "g", ">f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "O")
    },
    "Fortran": np.asfortranarray,
    "every other column": lambda x: x.repeat(2, axis=1)[:, ::2],
    "backwards": lambda x: x[::-1].copy()[::-1],
    "unaligned": unaligned,
    "masked": np.ma.masked_array,
    "lists": np.ndarray.tolist,
    "DLPack": OnAGpu,
    "CSR": sparse.csr_array,
    "CSC": lambda x: sparse.csc_matrix(x.astype("i2")),
    "COO": sparse.coo_array,
    "a frame without names": pd.DataFrame,
    "a view of a matrix": lambda x: pd.DataFrame(x, copy=False),
    "a view backwards": lambda x: pd.DataFrame(x[::-1].copy(), copy=False)[::-1],
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_any_matrix_gives_the_model_of_its_numbers(kind):
    x, y, _ = make_rows("reg", 700, missing=0)
    x = np.round(np.abs(20 * x))
    expected, _ = train(write("d.h5", x, y), rounds=5, categorical=1)
    given = ARRAYS[kind](x)
    assert model_of(given, OnAGpu(y) if kind == "DLPack" else y, categorical=1) == expected
    assert np.array_equal(pandoboost.Booster.load("model.json").predict(given), predict("d.h5"))


def test_arrays_of_text_and_of_records_are_frames():
    frame = make_orders()[["size", "shop", "y"]]
    frame.to_csv("t.csv", header=False, index=False)
    expected, _ = train("t.csv", label=2, header="no", rounds=5)
    cells = frame[["size", "shop"]].to_numpy()
    assert model_of(cells, frame["y"].to_numpy(str)) == expected
    assert model_of(cells.tolist(), list(frame["y"])) == expected
    assert model_of(frame.to_records(index=False), "y") == model_of(frame, "y")


@pytest.mark.parametrize("kind", ["f2", "every other column", "a view of a matrix", "DLPack"])
def test_no_copy_of_the_table_is_made(kind):
    x = np.random.default_rng(0).random((150_000, 64), np.float32)
    given, y = ARRAYS[kind](x), x[:, 0].round(1) + x[:, 1].round(1)
    arrow_before = pa.default_memory_pool().total_bytes_allocated()
    tracemalloc.start()
    # The scratch folder does not exist, so nothing can be spilt there either.
    model_of(given, y, rounds=1, scratch="absent")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak + pa.default_memory_pool().total_bytes_allocated() - arrow_before < x.nbytes / 4


def compressed_with(compress, ending):
    def save(frame):
        Path(f"t.csv.{ending}").write_bytes(compress(frame.to_csv(index=False).encode()))
        return f"t.csv.{ending}"

    return save


def saved_by(name, save):
    return lambda frame: (save(frame, name), name)[1]


def save_stream(frame, name):
    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(name, table.schema) as stream:
        stream.write_table(table, 400)


FILES = {
    "CSV": saved_by("t.csv", lambda frame, name: frame.to_csv(name, index=False)),
    "decimal commas": saved_by(
        "t.csv", lambda frame, name: frame.to_csv(name, sep=";", decimal=",", index=False)
    ),
    "gzip": compressed_with(gzip.compress, "gz"),
    "bzip2": compressed_with(bz2.compress, "bz2"),
    "xz": compressed_with(lzma.compress, "xz"),
    "zstd": compressed_with(lambda text: pa.compress(text, "zstd", asbytes=True), "zst"),
    "Parquet": saved_by(
        "t.parquet", lambda frame, name: frame.to_parquet(name, row_group_size=400)
    ),
    "partitions": saved_by(
        "t", lambda frame, name: frame.to_parquet(name, partition_cols=["gift"])
    ),
    "Arrow file": saved_by(
        "t.arrow", lambda frame, name: pyarrow.feather.write_feather(frame, name, chunksize=400)
    ),
    "Arrow stream": saved_by("t.arrows", save_stream),
    "Delta": saved_by(
        "t", lambda frame, name: deltalake.write_deltalake(name, frame.drop(columns="colour"))
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_path_is_read_as_the_command_line_reads_it(kind):
    path = FILES[kind](make_orders().drop(columns="wait"))
    expected, _ = train([path, path], label="y", rounds=5)
    assert model_of([path, Path(path)], "y") == expected
    assert np.array_equal(pandoboost.Booster.load("model.json").predict(path), predict(path))


@pytest.mark.parametrize(
    "kind", ["gzip", "bzip2", "xz", "zstd", "Parquet", "Arrow file", "Arrow stream"]
)
def test_a_file_that_is_cut_short_is_refused_by_name(kind):
    path = Path(FILES[kind](make_orders().drop(columns="wait")))
    path.write_bytes(path.read_bytes()[:-999])
    with pytest.raises(InputError, match=path.name):
        model_of(path, "y")


def test_hdf5_is_read_where_it_is_a_plain_matrix():
    x, y, weight = make_rows("reg", 500)
    expected, _ = train(write("d.h5", x, y, weight, compression="gzip"), rounds=5)
    assert model_of("d.h5") == model_of("d.h5", label="/y") == expected
    with h5py.File("d.h5") as file:
        assert model_of(Table(file["X"], file["y"], sample_weight=file["weight"])) == expected
    with pytest.raises(InputError, match="has no dataset 'z'"):
        model_of("d.h5", "z")
    FILES["CSV"](make_orders())
    with pytest.raises(InputError, match="pass the file that it was converted from"):
        model_of(convert("t.csv", label="y"))


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        (lambda x, y: (x, y[1:]), InputError, r"`y` has the shape \(99,\), but there are 100 rows"),
        (lambda x, y: (x, None), InputError, "name the label with `label`"),
        (
            lambda x, y: (x[["size"]].to_numpy(), None),
            InputError,
            "needs labels; add them with `y`",
        ),
        (lambda x, y: (x, "prize"), InputError, "has no column 'prize'"),
        (lambda x, y: (x["size"], y), InputError, "Expected a 2D array"),
        (lambda x, y: (x[:0], y[:0]), InputError, "has no rows"),
        (lambda x, y: (x, y.mask(y.index == 7)), InputError, "row 7"),
        (
            lambda x, y: (x.rename(columns={"shop": "size"}), y),
            InputError,
            "two columns named 'size'",
        ),
        (
            lambda x, y: (x.assign(mixed=["a", 1] * 50), y),
            TypeError,
            "the column 'mixed' mixes types",
        ),
        (lambda x, y: ("absent.csv", "y"), InputError, "absent.csv"),
        (lambda x, y: ("t.csv", y), InputError, "`y` must be the name of a column"),
        (
            lambda x, y: (Table(x, y, sample_weight=y), None),
            InputError,
            "`sample_weight` must be numbers",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, kind, message):
    frame = make_orders(100)
    with pytest.raises(kind, match=message):
        model_of(*change(frame.drop(columns="y"), frame["y"]))


def test_what_a_frame_loses_is_warned_of_at_the_callers_line():
    frame = make_orders(100)
    with pytest.warns(PandoWarning, match="tags left out for being a list") as caught:
        model = pandoboost.train({"rounds": 2}, frame.assign(tags=[[1, 2]] * 100), "y")
    assert caught[0].filename == __file__
    with pytest.warns(PandoWarning, match="'shop' had a category not seen in training"):
        model.predict(frame[:1].assign(shop="new"))
    with pytest.raises(InputError, match=r"lacks 1 column that the model .*'size'"):
        model.predict(frame.drop(columns="size"))


def test_labels_beside_a_table_are_read_as_a_column_would_be():
    frame = make_orders(300)
    features = frame[["size", "shop"]]
    for y in (" " + frame["y"], pa.array(frame["y"]), pl.Series(frame["y"])):
        assert model_of(features, y) == model_of(frame[["size", "shop", "y"]], "y")
    assert model_of(features, frame["wait"]) == model_of(features, frame["wait"].dt.total_seconds())


def test_a_category_that_looks_like_a_date_stays_a_category():
    frame = make_orders(300)
    days = pd.Categorical(np.where(frame["gift"], "1/2/20", "1/3/20"))
    model = pandoboost.train({"rounds": 2}, frame[["size"]].assign(day=days), frame["y"])
    assert model.predict(frame[["size"]].assign(day=days), "features").shape == (300, 2)


def test_what_is_no_table_is_named():
    with pytest.raises(InputError, match=r"cannot be a LazyFrame, .*collect\(\)"):
        model_of(pl.from_pandas(make_orders(50)).lazy(), "y")
