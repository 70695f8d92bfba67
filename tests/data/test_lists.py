import pytest

from facebench import FacebenchError, ImageList

FILES = ["p/a/2.png", "p/a/10.png", "p/b/1", "p/é x/1.png"]
ROWS = "p/a/2.png,007,train\np/a/10.png,007,test\np/b/1,7,train\np/é x/1.png,NA B,test\n"
CLEAN = f"path,label,split\n{ROWS}"


def each_line(change, text=CLEAN):
    return "".join(f"{change(line.split(','))}\n" for line in text.splitlines())


SAVED = {
    "clean": CLEAN,
    "Excel": "\ufeffPath;LABEL;Split\r\n;;\r\n"
    + ROWS.replace(",", ";").replace("/", "\\").replace("\n", "\r\n")
    + ";;\r\n\r\n",
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": each_line(lambda cells: "  ".join(f'"{cell}"' for cell in cells)),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": "Faces, spring 2024; by Ada\nSubject:,all\n\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN + "# the end\n",
    "no header": ROWS,
    "title and no header": "Our faces\n" + ROWS,
    "other headings": "Bild,Wer,Teil\n" + ROWS,
    "long headings": "Image Path,Subject_ID,Train/Test\n" + ROWS,
    "columns reversed": each_line(lambda cells: ",".join(reversed(cells))),
    "rows reversed": "".join(reversed(ROWS.splitlines(keepends=True))),
    "empty columns": each_line(lambda cells: "," + ",,".join(cells) + ","),
    "other columns": ",path,label,split,name\n"
    + "".join(f"{n},{row},x{n}\n" for n, row in enumerate(ROWS.splitlines())),
    "notes with no heading": ",Title,,\npath,label,split,\n" + ROWS.replace("test", "test,dark"),
    "header repeated": CLEAN.replace("p/b", "path,label,split\np/b"),
    "other words": CLEAN.replace("train", "Gallery").replace("test", "TESTING"),
    "invisible marks": CLEAN.replace("NA B", "NA\u00a0B\u200b").replace("é", "e\u0301"),
    "dot folders": CLEAN.replace("p/a", "./p/a"),
}


@pytest.fixture
def load(write):
    folder = write(*FILES)

    def load_text(text, saved_as="utf-8", **settings):
        (folder / "list.csv").write_bytes(text.encode(saved_as))
        return ImageList(folder / "list.csv", **settings).load()

    return load_text


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_gives_the_same_faces(load, form):
    faces = load(SAVED[form])
    assert faces.images[:, 0, 0].tolist() == [0, 1, 2, 3]
    assert faces.labels.tolist() == ["007", "007", "7", "NA B"]
    assert faces.sides.tolist() == ["train", "test", "train", "test"]
    assert faces.names.tolist() == ["a/2.png", "a/10.png", "b/1", "é x/1.png"]


def test_absolute_paths_and_odd_labels(load, tmp_path):
    faces = load(f'#1,{tmp_path}/p/a/2.png\n"King, Ada",p/b/1\n../x,p/a/10.png\n')
    assert faces.labels.tolist() == ["#1", "../x", "King, Ada"]
    assert faces.sides is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no images"),
        ("path,label\n", "lists no images"),
        ("path,label,take\np/b/1,,1\np/a/2.png,,2\n", "line 2 has no label"),
        ("path,session\np/b/1,1\np/a/2.png,2\n", "has no labels"),
        ("p/a/2.png\np/é x/1.png\n", "has no labels"),
        (CLEAN.replace(",7,", ",,"), "line 4 has no label"),
        (CLEAN.replace("p/b/1", ""), "line 4 has no path"),
        (CLEAN.replace("a/10", "a/11"), r"do not exist: p/a/11\.png \(line 3\)"),
        (CLEAN.replace("p/", "C:\\q\\x"), r"do not exist: C:.*\(line 2\)"),
        ("p/b/2,7,train\n" + ROWS, r"do not exist: p/b/2 \(line 1\)"),
        ("p/b/2,7,train\np/b/3,7,train\n" + ROWS, r"do not exist: p/b/2 \(line 1\)"),
        (CLEAN.replace("7,train\np/é", "7,spare\np/é"), "line 4: column split .* 'spare'"),
        ("path,label\np/b/1,King, Ada\np/a/2.png,Bo\n", "line 2 has more than 2 cells"),
        ("path,label\np/b/1,King, Ada\np/a/2.png,King, Bo\n", "line 2 has more than 2 cells"),
        ('path,label\np/b/1,"Ada\np/a/2.png,Bo\n', "quote unclosed"),
        ("p/b/1,ada,sad\np/a/2.png,bo,sad\n", r"data\.label_column to one of: 2 .*'ada'"),
        ("path,class,person\np/b/1,sad,ada\np/a/2.png,sad,bo\n", r"data\.label_column"),
        ("p/b/1,p/a/2.png,ada\n", r"data\.path_column"),
    ],
)
def test_a_faulty_or_ambiguous_list_names_the_cause(load, text, message):
    with pytest.raises(FacebenchError, match=message):
        load(text)


def test_columns_can_be_chosen_by_heading_or_number(load):
    text = "mask,shot,class,who\np/a/2.png,p/b/1,sad,ada\n"
    faces = load(text, path_column="Shot", label_column="who")
    assert (faces.names.tolist(), faces.people) == (["1"], ["ada"])
    assert load("p/b/1,ada,sad\np/a/2.png,bo,sad\n", label_column=2).people == ["ada", "bo"]
    with pytest.raises(FacebenchError, match="did you mean 'who'"):
        load(text, label_column="whom")


def test_further_columns_are_metadata(load):
    text = "index,path,label,set,Light\n7,p/a/10.png,a,fb,left\n8,p/a/2.png,a,fa,\n"
    metadata = {key: values.tolist() for key, values in load(text).metadata.items()}
    expected = {
        "index": ["1", "2"],
        "index_": ["8", "7"],
        "set": ["fa", "fb"],
        "Light": ["", "left"],
    }
    assert metadata == expected
    kept = load(CLEAN.replace("7,train\np/é", "7,dup\np/é"), side_column="")
    assert (kept.sides, kept.metadata["split"][2]) == (None, "dup")


def test_train_and_gallery_are_two_roles(load):
    text = "p/a/2.png,a,train\np/a/10.png,b,gallery\np/b/1,b,probe\np/é x/1.png,c,val\n"
    assert load(text).sides.tolist() == ["train", "gallery", "test", "val"]


def test_a_quote_cannot_swallow_rows_in_a_note(load):
    with pytest.raises(FacebenchError, match="quote unclosed"):
        load('path,label,note\np/a/2.png,a,"dark\np/a/10.png,b,\n')
    assert len(load('path,label,note\np/a/2.png,a,"dark\nroom"\np/a/10.png,b,\n')) == 2


def test_other_encodings_are_named_and_not_guessed(load):
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(FacebenchError, match=r"not UTF-8.*data\.encoding"):
            load(CLEAN, saved_as=encoding)
        assert load(CLEAN, saved_as=encoding, encoding=encoding).checksum == load(CLEAN).checksum


@pytest.mark.parametrize("other", ["ADA KING", "ada_king", "Ada-King"])
def test_labels_that_look_alike_are_refused_until_the_user_decides(load, other):
    text = f"p/a/10.png,Ada King\np/b/1,Bo\np/a/2.png,{other}\n"
    with pytest.raises(FacebenchError, match=r"data\.lookalikes"):
        load(text)
    assert len(load(text, lookalikes="keep").people) == 3
    merged = load(text, lookalikes="merge")
    assert merged.person.tolist() == [0, 0, 1]
    assert merged.images[:, 0, 0].tolist() == [0, 1, 2]
    assert merged.metadata["index"].tolist() == ["1", "2", "1"]


def test_excluded_rows_need_not_be_valid(load):
    assert load(CLEAN + "p/gone/1.png,x,val\n", exclude="gone").checksum == load(CLEAN).checksum


def test_lines_are_counted_past_notes_of_several_lines(load):
    with pytest.raises(FacebenchError, match="line 6 has no label"):
        load('Title\npath,label,note\np/a/2.png,a,"dark\nroom"\n\np/a/10.png,,\n')


def test_a_list_as_long_as_celebas(write):
    folder = write("img_align_celeba/000001.jpg", "img_align_celeba/202599.jpg")
    path = folder / "identity_CelebA.txt"
    path.write_text("".join(f"{n:06}.jpg {n % 10177}\n" for n in range(1, 202_600)))
    listing = ImageList(path, include=["000001.jpg", "202599.jpg"]).listing()
    assert listing.labels.tolist() == ["1", "9236"]


def test_a_first_row_with_a_bare_path_is_no_header(load, write):
    write("p/c/first")
    assert load("p/c/first,cy\np/a/2.png,ada\n").people == ["ada", "cy"]
