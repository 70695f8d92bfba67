import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import facebench as fb
from facebench.report.latex import latex
from facebench.report.tables import Entry, TextTable

PAGE = r"""\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}
\setlength{\textwidth}{%s}\setlength{\columnsep}{10pt}\begin{document}%s\end{document}"""


def test_cells_are_the_summarys_numbers(noisy):
    table = pd.read_csv(noisy / "tables/main.csv", index_col="model")
    summary = pd.read_csv(noisy / "summary.csv").set_index(["model", "sigma"])
    averages = pd.read_csv(noisy / "averages.csv", index_col="model")
    for end in ("", "_low", "_high"):
        assert table[f"40{end}"].tolist() == pytest.approx(summary[f"error{end}"][:, 40].tolist())
        assert table[f"Mean{end}"].tolist() == pytest.approx(averages[f"error{end}"].tolist())


def test_marks_follow_the_paired_test_that_claims_use(copy):
    table = pd.read_csv(copy / "tables/main.csv", index_col="model")
    best = table["40"].idxmin()
    others = [model for model in table.index if model != best]
    claim = {"says": "x", "where": {"sigma": 40}, "better": {"model": best}}
    fb.plot(copy, {"claims": [claim | {"than": {"model": model}} for model in others]})
    assert table["40_p"][others].tolist() == pytest.approx(pd.read_csv(copy / "claims.csv").p_value)
    assert sorted(table["40_mark"]) == ["behind", "best", "tied"]
    assert table["40_mark"]["poor"] == "behind"
    rows = (copy / "tables/main.md").read_text(encoding="utf-8").splitlines()[2:5]
    marks = [re.sub(r"[^*†]", "", row.split("|")[3]) for row in rows]
    assert marks == [{"best": "****", "tied": "†", "behind": ""}[m] for m in table["40_mark"]]


def test_accuracy_with_its_standard_deviation(copy):
    spec = {"name": "t", "where": {"sigma": 80}, "value": ["accuracy", "rank_1"], "spread": "std"}
    fb.plot(copy, {"tables": spec})
    table = pd.read_csv(copy / "tables/t.csv", index_col="model")
    errors = (
        pd.read_csv(copy / "results.csv").query("sigma == 80").groupby("model", sort=False).error
    )
    assert table.accuracy.tolist() == table.rank_1.tolist() == pytest.approx(1 - errors.mean())
    assert table.accuracy_std.tolist() == pytest.approx(errors.std())
    assert table.accuracy_mark[table.accuracy.idxmax()] == "best"


def test_results_on_other_people_are_not_rivals(run, faces):
    data = {"path": str(faces), "people": {"each": [8, 12]}}
    out = run(data=data, repeats=1, tables={"name": "t", "rows": ["people", "model"]})
    table = pd.read_csv(out / "tables/t.csv")
    assert set(table.query("error_mark == 'best'").people) == {8, 12}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"value": "acuracy"}, "tables.0.value: unknown measure 'acuracy'; did you mean"),
        ({"rows": "model", "columns": "model"}, "among the rows too"),
        ({"rows": "modle"}, "no sweep is named 'modle'"),
        ({"name": "../up"}, "should be up to 80 letters"),
        ({"spread": "variance"}, "'interval', 'std' or 'none'"),
    ],
)
def test_a_bad_table_is_named(run, table, message):
    with pytest.raises(fb.FacebenchError, match=re.escape(message)):
        run(tables=[table])


def compiled(program, folder, width, body):
    (folder / "page.tex").write_text(PAGE % (width, body), encoding="utf-8")
    command = [program("pdflatex"), "-halt-on-error", "page"]
    done = subprocess.run(command, cwd=folder, capture_output=True, input=b"")
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    return log


def test_a_two_column_page_has_no_overfull_box(awkward, program, here):
    shutil.copytree(awkward, here, dirs_exist_ok=True)
    tables = "".join(
        rf"\begin{{table}}\input{{tables/{n}}}\end{{table}}" for n in ("main", "other")
    )
    body = tables + r"\noindent\includegraphics{figures/column.pdf}\par\input{summary}"
    assert "Overfull" not in compiled(program, here, "6.74in", body)  # columns of 3.301 inches
    assert "Overfull" in compiled(program, here, "6.72in", r"\noindent" + body[len(tables) :])


@pytest.mark.parametrize("inches", [2, 3.15, 6.5])
def test_tables_of_any_shape_fit_their_width(program, here, inches):
    generator, letters = np.random.default_rng(0), list("WMmw@%_ilé李 .-Aa0 ")

    def text():
        return "".join(generator.choice(letters, generator.choice([3, 12, 30])))

    def table(labels, values, rows):
        entry = Entry("100.0", str(generator.choice(["[99.9, 100.0]", "± 10.0", ""])), "best")
        lines = [[*(text() for _ in range(labels)), *[entry] * values] for _ in range(rows)]
        return TextTable(
            [text() for _ in range(labels + values)], lines, labels, text(), labels // 2, text()
        )

    shapes = [(1, 1, 120), (0, 3, 1), *generator.integers(1, [4, 12, 4], (20, 3))]
    body = "\n".join(latex(table(*shape), inches) for shape in shapes)
    assert "Overfull" not in compiled(program, here, f"{2 * 72.27 * inches + 10.1}pt", body)


def test_a_latex_table_says_what_its_columns_are(noisy):
    text = (noisy / "tables/main.tex").read_text(encoding="utf-8")
    assert re.search(r"multicolumn\{4\}\S*\{Sigma\}.*\n.*cmidrule\{2-5\} Model & 1 & 40 & 80", text)


def test_labels_keep_their_words_whole_while_numbers_can_make_room():
    entries = [Entry("10.0", "[10.0, 20.0]")] * 13
    table = TextTable(
        ["People", "Blur", "Features", *"a" * 13], [["20", "defocus 8", "Fisherfaces", *entries]], 3
    )
    assert "allowbreak" not in latex(table)
    assert {block.count("20.0") for block in latex(table).split("toprule")[1:]} == {2, 3}


def test_the_terminal_reads_no_markup_and_writes_no_codes(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "10")
    table = TextTable(["[bold]a", "n"], [["[/red] :smile: \\[x]", "1"]], text_columns=1)
    assert table.plain(100).splitlines() == [
        "[bold]a              n",
        "-------------------  -",
        "[/red] :smile: \\[x]  1",
    ]


def test_text_stays_text_in_each_format(awkward):
    table = TextTable(["a_b", "n"], [["<b>|*$x$*\n[a](b)", "1 [0, 2]"]], text_columns=1)
    assert table.markdown().splitlines()[2] == r"| \<b\>\|\*\$x\$\* [a]\(b) | 1 [0, 2] |"
    assert r"\textless{}b\textgreater{}\textbar{}*\$x\$* [a](b)" in latex(table)
    assert "\x1b" not in TextTable(["a"], [["\x1b[2J"]], 1).plain()
    assert "'=1+1" in pd.read_csv(awkward / "tables/main.csv").columns
    assert "'=1+1" in pd.read_csv(awkward / "tables/other.csv").test.tolist()
    assert r"\<b\>bold" in (awkward / "tables/main.md").read_text(encoding="utf-8")
