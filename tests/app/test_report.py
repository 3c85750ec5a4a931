"""The report, as a browser shows it."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from harness import convert, make_rows, predict, read, refusal, run, summary_of, train, write

MARKUP = (
    "<img src=x onerror=\"document.title='run'\"></div><script>document.title='run'</script>&amp;"
)
# The page forbids scripts, so a frame around it does the looking.
PROBE = """<iframe src="report.html" width="1100" height="800"></iframe><pre id="out"></pre><script>
document.querySelector("iframe").onload = ({target}) => {
  const page = target.contentDocument;
  const all = (selector, of) => [...page.querySelectorAll(selector)].map(of);
  const drawn = node => [node.points.length, node.getBoundingClientRect().width];
  out.textContent = JSON.stringify({
    title: page.title,
    active: all("script, img, link, a, iframe, [src], [href]", node => node.tagName),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    headings: all("h2", node => node.textContent),
    names: all(".bars .name", node => node.textContent),
    bars: all(".bar > div", node => node.getBoundingClientRect().width),
    roc: all(".roc", drawn),
    confusion: all(".confusion tr", node => [...node.cells].map(cell => cell.textContent)),
    curves: all("polyline:not(.roc)", drawn),
    marks: all("line.best + text", node => node.textContent),
    best_cells: all(".heat .best", node => node.textContent),
    cells: all(".heat td", node => getComputedStyle(node).backgroundColor),
    rows: all(".list tr", node => [...node.cells].map(cell => cell.textContent)),
    command: all("pre", node => node.textContent),
  });
};</script>"""


@pytest.fixture
def data():
    x, y, _ = make_rows("binary", 500)
    pd.DataFrame({MARKUP: x[:, 0], "größe": x[:, 1], "y": y}).to_csv("d.csv", index=False)
    return {"data": convert("d.csv", label="y"), "objective": "binary:logistic", "model": "m.json"}


def browse():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    run("report", "summary.json", out="report.html")
    Path("probe.html").write_text(PROBE)
    switches = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    switches += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    switches += [f"--user-data-dir={os.path.abspath('profile')}", "--dump-dom"]
    command = ["chromium", *switches, Path("probe.html").resolve().as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    page = json.loads(html.unescape(re.search(r'<pre id="out">(.*?)</pre>', dom)[1]))
    assert (page["title"], page["active"], page["overflow"]) == ("pando report", [], 0)
    return page


def test_a_trainings_page(data):
    options = {
        "valid_fraction": 0.3,
        "eval_train": True,
        "eval_metric": "auc,logloss",
        "rounds": 30,
    }
    summary = summary_of("train", ranks=2, **data, **options)
    page = browse()
    assert page["headings"] == [
        *("Learning curves", "Feature importance", "ROC curve", "Confusion matrix"),
        "Time by phase and rank",
    ]
    assert page["names"] == [MARKUP, "größe", "mean", "rank 0", "rank 1"]
    gains = [feature["total_gain"] for feature in summary["importance"]]
    assert page["bars"][1] / page["bars"][0] == pytest.approx(gains[1] / gains[0], abs=0.01)
    assert [points for points, width in page["curves"] if width > 300] == [30] * 4
    assert page["marks"] == [f"best round: {summary['best_round']}"] * 2


@pytest.mark.parametrize(
    ("objective", "heading"),
    [("binary:logistic", "Calibration"), ("reg:squarederror", "Residuals")],
)
def test_the_page_of_auto(objective, heading):
    x, y, _ = make_rows("binary", 500)
    kind = np.where(x[:, 1] > 0, MARKUP, "plain")
    pd.DataFrame({MARKUP: x[:, 0], "kind": kind, "y": y}).to_csv("d.csv", index=False)
    options = {"label": "y", "objective": objective, "rounds": 10, "model": "m.json"}
    summary = summary_of("auto", data="d.csv", **options)
    page = browse()
    assert {heading, "Dependence on the leading columns"} <= set(page["headings"])
    assert page["names"][:2] == [each["feature"] for each in summary["dependence"]]
    assert len(page["command"][0].splitlines()) == len(summary["blend"]["members"])
    assert {10, 20} <= {points for points, width in page["curves"] if width > 200}


@pytest.mark.parametrize("objective", ["binary:logistic", "multi:softprob"])
@pytest.mark.parametrize("ending", [{}, {"early_stopping_rounds": 3}, {"use_best_model": True}])
@pytest.mark.parametrize("holds_out", [False, True])
def test_the_matrix_and_the_curves_are_of_the_saved_model(objective, ending, holds_out):
    stops = bool(ending)
    options = {"objective": objective, "rounds": 30 if stops else 3, "eta": 0.8, **ending}
    x, y, weight = make_rows(objective, 700)
    data = write("v.h5", x, y, weight)
    if holds_out:
        options |= {"data": data, "valid_fraction": 0.5, "split_out": "split.h5"}
    else:
        options |= {"data": write("d.h5", *make_rows(objective, 400, seed=1)), "valid": data}
    _, summary = train(**options)
    found = summary["validation"]
    assert (summary["saved_rounds"] < summary["rounds"]) == stops
    assert train(ranks=2, gpu=True, **options)[1]["validation"] == found
    held = read("split.h5", "valid") == 1 if holds_out else slice(None)
    p, y, weight = predict(data)[held], y[held], weight[held]
    p = np.stack([1 - p, p], axis=1) if p.ndim == 1 else p
    expected = metrics.confusion_matrix(y, p.argmax(axis=1), sample_weight=weight.astype("f8"))
    assert np.array(found["confusion"]) == pytest.approx(expected)
    assert [curve["class"] for curve in found["roc"]] in (["1"], ["0", "1", "2", "3"])
    for curve in found["roc"]:
        k = int(curve["class"])
        true_curve = metrics.roc_curve(
            y == k, p[:, k], sample_weight=weight, drop_intermediate=False
        )
        gaps = np.abs(np.array(curve["points"])[:, None] - np.transpose(true_curve[:2]))
        assert gaps.sum(axis=2).min(axis=1).max() < 1e-5
        area = metrics.auc(*np.transpose(curve["points"]))
        assert area == pytest.approx(metrics.auc(*true_curve[:2]), abs=0.002)


def test_a_classifiers_page_shows_its_classes_as_text():
    x, y, _ = make_rows("multi", 500)
    names = np.array([MARKUP, "b", "c", "c"])[y.astype(int)]
    pd.DataFrame({"x": x[:, 0], "y": names}).to_csv("d.csv", index=False)
    data = convert("d.csv", label="y")
    options = {"valid_fraction": 0.5, "early_stopping_rounds": 2}
    found = train(data, **options)[1]["validation"]
    assert train("d.csv", label="y", ranks=3, **options)[1]["validation"] == found
    page = browse()
    assert (
        page["confusion"][0][1:] == [row[0] for row in page["confusion"][1:]] == [MARKUP, "b", "c"]
    )
    assert [[int(cell) for cell in row[1:]] for row in page["confusion"][1:]] == found["confusion"]
    drawn = [points for points, width in page["roc"] if width > 200]
    assert drawn == [len(curve["points"]) for curve in found["roc"]] and len(drawn) == 3
    assert "validation" not in train(data, rounds=1)[1]


def test_a_searchs_page(data):
    grid = ["depth=1,2,3", "eta=0.1,0.4", "rounds=2,5"]
    summary = summary_of(
        "tune",
        grid=grid,
        folds=3,
        results="cv.csv",
        monotone_constraints="'größe':1",
        **{**data, "model": "<b>.json"},
    )
    page, table = browse(), pd.read_csv("cv.csv")
    assert MARKUP in page["names"]
    assert page["command"] == [summary["train_command"]]
    assert len(page["curves"]) == 3 + 1
    assert page["best_cells"] == [f"{table['mean'][0]:.5g}"] * 3
    assert len(page["cells"]) == 6 + 6 + 4 and len(set(page["cells"][:6])) == 6
    assert page["rows"][0][:5] == ["place", "max_depth", "eta", "rounds", "mean"]
    assert [row[4] for row in page["rows"][1:]] == [f"{mean:.5g}" for mean in table["mean"]]


def test_undefined_scores_one_round_and_an_older_summary_are_drawn(data):
    summary = summary_of("train", rounds=1, gamma=1e9, **data)
    for key in ("objective", "importance", "phase_seconds_by_rank"):
        del summary[key]
    summary["history"]["train"]["auc"] = [None]
    Path("summary.json").write_text(json.dumps(summary))
    assert [points for points, _ in browse()["curves"]] == [2, 0]
    assert not re.search(r"\b(nan|inf)\b", Path("report.html").read_text())


def test_other_files_are_refused_and_nothing_is_lost(data):
    text = json.dumps(summary_of("train", rounds=1, **data))
    Path("cut.json").write_text(text[:-20])
    Path("report.html").write_text("old")
    assert "not what --summary writes" in refusal("report", "m.json", out="report.html")
    assert "not a whole summary" in refusal("report", "cut.json", out="report.html")
    assert "would destroy it" in refusal("report", "summary.json", out="summary.json")
    assert Path("report.html").read_text() == "old"
