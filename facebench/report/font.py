"""A cut of Matplotlib's own font. A PDF embeds it in a fifth of the time that the whole takes."""

from functools import cache
from pathlib import Path

import matplotlib as mpl
from matplotlib.font_manager import FontEntry, fontManager

from facebench.storage import replacing

_CUT = "DejaVu Sans Basic"
# Latin and Greek letters, punctuation and raised digits. Others come from the whole font.
_LETTERS = (*range(0x20, 0x180), *range(0x391, 0x3CA), *range(0x2010, 0x2080), 0x2212)


@cache
def families() -> list[str]:
    path = Path(mpl.get_cachedir(), f"facebench-{mpl.__version__}.ttf")
    if not path.exists():
        _write_cut(path)
    fontManager.ttflist.append(FontEntry(fname=str(path), name=_CUT, size="scalable"))
    return [_CUT, "sans-serif"]


def _write_cut(path: Path) -> None:
    from fontTools import subset

    # The slow tables are those that shape text. The plain table of kerning stays.
    slow = ["GPOS", "GSUB", "GDEF", "MATH", "FFTM"]
    options = subset.Options(drop_tables=slow, legacy_kern=True, name_IDs=["*"])
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=_LETTERS)
    with subset.load_font(Path(mpl.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), options) as font:
        subsetter.subset(font)
        with replacing(path) as scratch:
            font.save(scratch)
