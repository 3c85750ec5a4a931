"""pando plan: its arithmetic against real runs, and its advice."""

import re

import numpy as np
import pytest

from harness import refusal, run, summary_of, train, write
from tasks import make_table, settings_of

MIB = 1 << 20


def draw_job(seed, cells):
    """Writes data of about so many cells, and returns options for it."""
    rng = np.random.default_rng(seed)
    objective = rng.choice(["reg:squarederror", "binary:logistic", "multi:softprob"])
    columns = int(rng.choice([5, 28, 67, 300]))
    rows = int(cells * rng.uniform(0.3, 1) / (columns + 20))
    made = {"columns": columns, "objective": objective, "missing_fraction": rng.choice([0, 0.3])}
    run("generate", out="d.h5", rows=rows, **made)
    options = {"objective": objective, "rounds": 2, "max_depth": rng.integers(2, 9)}
    options["colsample_bytree"] = rng.choice([1, 1, 0.25])
    options["max_bin"] = rng.choice([256, 256, 40])
    if objective == "multi:softprob":
        options |= {"num_class": 3, "rounds": 1}
    if objective == "binary:logistic":
        options["eval_metric"] = "auc"
    if seed % 3 == 1:
        options["valid_fraction"] = 0.2
    if seed % 3 == 2:
        run("generate", out="v.h5", rows=rows // 3, seed=1, **made)
        options["valid"] = "v.h5"
    return options, int(rng.integers(1, 3))


def planned(ranks, **options):
    return summary_of("plan", data="d.h5", gpus=ranks, **options)


@pytest.mark.parametrize("seed", range(8))
def test_it_is_within_5_percent_on_the_gpu(seed):
    options, ranks = draw_job(seed, 2e6)
    if seed % 2:
        options["memory_limit"] = int(0.7 * planned(ranks, **options)["total_bytes"]["device"])
    plan = planned(ranks, **options)
    _, summary = train("d.h5", gpu=True, ranks=ranks, **options)
    assert summary["memory"]["mode"] == plan["mode"]
    assert 0.95 <= summary["peak_bytes"]["device"] / plan["total_bytes"]["device"] <= 1


@pytest.mark.parametrize("seed", range(10, 18))
def test_it_is_within_15_percent_on_the_cpu(seed):
    options, ranks = draw_job(seed, 8e7)
    options |= {"device": "cpu", "threads": 2 // ranks}
    if seed % 2:
        whole = planned(ranks, **options)["total_bytes"]["host"]
        options["memory_limit"] = 25 * MIB + whole // 2
    plan = planned(ranks, **options)
    _, summary = train("d.h5", ranks=ranks, **options)
    assert summary["memory"]["mode"] == plan["mode"]
    # If these differ, the program has outgrown the usual size that src/plan/budget.cpp allows it.
    assert summary["memory"]["planned_bytes"]["host"] == plan["total_bytes"]["host"]
    assert summary["peak_bytes"]["host"] <= plan["total_bytes"]["host"]
    assert plan["total_bytes"]["host"] <= 1.15 * summary["peak_bytes"]["host"]


@pytest.mark.parametrize("seed", range(20, 23))
def test_as_many_gpus_as_it_names_stay_resident(seed):
    options, _ = draw_job(seed, 4e6)
    options["max_bin"] = 16
    plan = summary_of("plan", data="d.h5", gpu_memory="3M", **options)
    env = {"PANDO_EMULATOR_MEMORY_MB": 3}
    _, summary = train("d.h5", gpu=True, ranks=plan["ranks"], env=env, **options)
    assert summary["memory"]["mode"] == plan["mode"] == "resident"


@pytest.mark.parametrize("task", ["quantiles", "aft-normal", "ndcg", "map", "cox", "columns"])
def test_other_models_stay_within_it(task):
    make_table(task, 6000, weighted=True).write("d.h5")
    options = {
        "rounds": 1,
        "num_parallel_tree": 2,
        "max_leaves": 5,
        "max_bin": 8,
        **settings_of(task),
    }
    _, summary = train("d.h5", gpu=True, **options)
    # It cannot know how long the queries are, or how many rows are censored.
    least = 0.8 if task in ("ndcg", "map", "cox") else 0.95
    assert (
        least
        <= summary["peak_bytes"]["device"] / planned(1, **options)["total_bytes"]["device"]
        <= 1
    )


def test_four_gpus_of_23_gb_hold_600_million_rows():
    job = {"columns": 100, "objective": "binary:logistic", "eval_metric": "auc"}
    for card in (["--gpu", "A10G"], ["--gpu-memory", "23e9"]):
        for rows, mode in ((600e6, "resident"), (2e9, "host")):
            assert summary_of("plan", *card, gpus=4, rows=rows, **job)["mode"] == mode


def test_the_table_lists_each_gpu_smallest_first():
    text = run("plan", rows=6e8, columns=100, objective="binary:logistic", eval_metric="auc").stdout
    assert re.search(r"^metrics +[\d.]+ MiB +[\d.]+ GiB$", text, re.M)
    rows = re.findall(
        r"^(.{10})\S+ +([\d.]+) GiB +(\d+)  --gpus=\3 --mem=\d+G --cpus-per-task=\d+ ", text, re.M
    )
    assert {name.strip() for name, _, _ in rows} == {
        *("1080 Ti", "2080", "2080 Ti", "Titan X", "M40", "RTX 8000", "V100", "A10G", "A40"),
        *("L40S", "A100", "H100", "H200", "GH200"),
    }
    sizes, counts = ([float(row[column]) for row in rows] for column in (1, 2))
    assert sizes == sorted(sizes) and counts == sorted(counts, reverse=True)
    assert counts[0] > 8 and counts[-1] == 1


@pytest.mark.parametrize(
    ("words", "warns"),
    [
        ("--rows 6e8", True),
        ("--rows 1000", False),
        ("--rows 1000 --gpu m40-24 --ranks 2", True),
        ("--rows 1000 --gpu titanx --ranks 2", True),
        ("--rows 1000 --gpu m40-24 --ranks 1", False),
        ("--rows 1000 --gpu 1080ti --ranks 2", False),
    ],
)
def test_it_warns_that_several_maxwell_gpus_need_another_nccl(words, warns):
    assert ("need an NCCL" in run("plan", *words.split(), columns=100).stdout) == warns


def test_it_takes_a_training_command_and_reads_no_rows():
    write("d.h5", np.zeros((10, 3)), np.full(10, np.nan))
    assert "10 rows of 3 features" in run("plan", data="d.h5", model="m.json", depth=3).stdout


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--rows 5", "either --data, or --rows and --columns"),
        ("--rows 1e10 --columns 5", "8,589,934,592"),
        ("--rows 5 --columns 5 --objective multi:softprob", "--num-class"),
        ("--rows 5 --columns 5 --gpu a10g --device cpu", "use one"),
        ("--rows 5 --columns 5 --gpu a10", "did you mean a10g?"),
    ],
)
def test_unclear_questions_are_refused(words, named):
    assert named in refusal("plan", *words.split())


def test_too_few_gpus_are_status_3():
    words = ["--rows", "4e9", "--columns", "10", "--gpu", "2080", "--gpus", "2"]
    assert "such ranks would do" in refusal("plan", *words, status=3)
