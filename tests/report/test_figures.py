import re
import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.text import Text
from PIL import Image

import facebench as fb

RDA = {"features": {"kind": "pclda", "n_components": {"each": [2, 3]}}, "classifier": "rda_cv"}


def ticks(axis):
    low, high = sorted(axis.get_view_interval())
    labels = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
    return [label.get_text() for at, label in labels if low <= at <= high]


def test_bars_show_the_summarys_values_and_intervals(awkward, drawn):
    summary = pd.read_csv(awkward / "summary.csv").query("model == 'good'")
    (axis,) = drawn(awkward).axes
    bars, whiskers = axis.collections[:2]
    assert [bar.vertices[1, 1] for bar in bars.get_paths()] == pytest.approx(100 * summary.error)
    tops = [segment[1, 1] for segment in whiskers.get_segments()]
    assert tops == pytest.approx(100 * summary.error_high)


def test_a_figure_for_a_column(awkward, drawn):
    assert Image.open(awkward / "figures/column.png").size == (990, 720)
    assert b"/MediaBox [ 0 0 237.6 172.8 ]" in (awkward / "figures/column.pdf").read_bytes()
    figure = drawn(awkward)
    assert figure.get_suptitle() == ""
    assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 7
    box = figure.get_tightbbox()
    assert min(box.x0, box.y0, 3.3 - box.x1, 2.4 - box.y1) >= 0
    assert not figure.legends[0].get_window_extent().overlaps(figure.axes[0].get_tightbbox())
    words = set(ElementTree.parse(awkward / "figures/column.svg").getroot().itertext())
    assert {"<b>bold</b>", "a$\\frac$b", "$y^$"} <= words


def test_limits_are_fractions_and_ticks_then_say_percent(noisy, drawn):
    looks = {"y_lim": [0, 0.5], "y_label": "Wrong", "x_label": "", "log_x": True}
    (axis,) = drawn(noisy, kind="lines", x="sigma", **looks).axes
    assert (axis.get_ylim(), axis.get_xscale(), axis.get_xlabel()) == ((0, 50), "log", "")
    assert ticks(axis.yaxis)[-1] == "50%"


def test_each_panel_has_an_axis_that_suits_it(run, drawn):
    families = {
        "photons": {"kind": "photon_counting", "n_photons": {"each": [1e3, 3e3, 1e4]}},
        "defocus": {"kind": "defocus", "radius": {"each": list(range(1, 10))}},
    }
    figure = {"kind": "lines", "x": ["n_photons", "radius"], "panels": "test", "formats": "png"}
    model = {"classifier": "nearest_mean"}
    out = run(degrade={"test": {"each": families}}, model=model, repeats=1, figures=[figure])
    photons, defocus = drawn(out).axes
    assert (photons.get_xscale(), defocus.get_xscale()) == ("log", "linear")
    assert ticks(photons.xaxis) == ["10³", "3\N{MULTIPLICATION SIGN}10³", "10⁴"]
    assert all(tick.isdecimal() for tick in ticks(defocus.xaxis))
    assert defocus.get_xlabel() == "Radius"
    assert [path.name for path in (out / "figures").iterdir()] == ["lines.png"]


def test_a_series_keeps_its_colour_and_its_legend_has_one_manner(noisy, drawn):
    every = drawn(noisy, kind="lines", x="sigma")
    one = drawn(noisy, kind="lines", x="sigma", where={"model": "poor"}, series="model")
    assert one.axes[0].lines[0].get_color() == every.axes[0].lines[2].get_color()
    (legend,) = drawn(noisy, kind="bars", x="model", series="sigma").legends
    assert [text.get_text() for text in legend.get_texts()] == ["1", "40", "80"]
    assert legend.get_title().get_text() == "Sigma"


def test_captions_match_what_is_drawn(copy):
    fb.plot(copy, {"figures": [{"kind": "bars", "x": "model"}, {"kind": "lines", "x": "sigma"}]})
    captions = re.findall("<figcaption>.*", (copy / "report.html").read_text(encoding="utf-8"))
    said = [re.findall("Averaged over sigma|Whiskers|Bands", caption) for caption in captions]
    assert said == [["Averaged over sigma", "Whiskers"], ["Bands"]]


def test_a_style_lasts_and_cannot_turn_text_into_code(copy, here, drawn):
    style = "font.size: 13\naxes.prop_cycle: cycler(color=['red'])\ntext.usetex: True\n"
    (here / "mine.mplstyle").write_text(
        f"\ufeff{style}savefig.bbox: tight\nsavefig.dpi: 50\n", "utf-8"
    )
    figure = {"kind": "lines", "x": "sigma", "width": 6, "height": 4, "formats": "png"}
    (path,) = fb.plot(copy, {"style": "mine.mplstyle", "figures": figure})
    styled = path.read_bytes()
    (here / "mine.mplstyle").unlink()
    assert fb.plot(copy)[0].read_bytes() == styled
    assert Image.open(path).size == (300, 200)
    (axis,) = drawn(copy).axes
    assert (axis.xaxis.label.get_fontsize(), axis.lines[0].get_color()) == (13, "red")


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"figures": {"kind": "bars", "y_lim": [0, 50]}}, "write 50% as 0.5"),
        ({"figures": {"kind": "bars", "y_lim": [0.5, 0.1]}}, "low below high"),
        ({"figures": {"kind": "bars", "y_lim": [0, 1], "log_y": True}}, "cannot reach 0"),
        ({"figures": {"kind": "lines", "x": "model", "log_x": True}}, "needs an axis of numbers"),
        ({"figures": {"kind": "bars", "width": 0.2}}, "figures.width"),
        ({"figures": {"kind": "bars", "formats": "gif"}}, "'png', 'pdf' or 'svg'"),
        ({"style": "absent.mplstyle"}, "is not a Matplotlib style file"),
        ({"style": "typo.mplstyle"}, "line 2 is 'font.sise: 8'"),
        ({"style": "bad.mplstyle"}, "style: not a Matplotlib style"),
    ],
)
def test_a_bad_figure_is_named(run, here, sections, message):
    (here / "typo.mplstyle").write_text("# mine\nfont.sise: 8\n")
    (here / "bad.mplstyle").write_text("font.size: huge\n")
    with pytest.raises(fb.FacebenchError, match=re.escape(message)):
        run(**sections)


def test_plot_redraws_every_kind_without_the_data(run, faces, here):
    kinds = ["bars", "lines", "cmc", "roc", "det", "open_set", "surface", "projection"]
    kinds += ["confusion", "gallery", "probes", "vectors", "mistakes"]
    figure = {"x": "n_components", "where": {"n_components": 2}, "formats": "png"}
    split = {"kind": "first", "train": 3, "unknown": 1}
    data = {"path": str(shutil.copytree(faces, here / "for a while"))}
    figures = [figure | {"kind": kind} for kind in kinds]
    out = run(data=data, split=split, repeats=1, model=RDA, figures=figures)
    drawn = {path: path.read_bytes() for path in (out / "figures").iterdir()}
    assert len(drawn) == len(kinds)
    assert sum(path.name.startswith("photo-") for path in drawn) == 4
    points = pd.read_csv(out / "curves.csv").groupby("curve").curve_x
    assert points.max()["cmc"] == 11  # Curves stop where the data does.
    assert 1 / 440 <= points.min()["roc"] < 1.3 / 440
    shutil.rmtree(data["path"])
    for path in drawn:
        path.unlink()
    assert {path: path.read_bytes() for path in fb.plot(out)} == drawn


def test_long_labels_that_differ_at_the_end_stay_apart(run, drawn):
    seeds = {"each": {f"{'long ' * 40}{seed}": seed for seed in (1, 2)}}
    out = run(seed=seeds, repeats=1, model={"classifier": "nearest_mean"})
    (legend,) = drawn(out, kind="bars", series="seed").legends
    assert [text.get_text()[-1] for text in legend.get_texts()] == ["1", "2"]


def test_greek_and_cyrillic_letters_are_drawn(copy, caplog):
    (path,) = fb.plot(copy, {"figures": {"kind": "bars", "x": "model", "title": "λ Ошибка"}})
    assert b"LastResort" not in path.with_suffix(".pdf").read_bytes()
    assert "findfont" not in caplog.text
