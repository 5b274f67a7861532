"""Headers, delimiters and quotation marks in CSV, and the same tables as workbooks."""

import csv
import datetime
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings, strategies as st
from support.corpora import texts_of

from piecework import FileFormatError
from piecework.corpus import ReadOptions, delimited, read_documents


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def edited(book, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(file, "w") as target:
        assert any(old in source.read(name) for name in source.namelist())
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


@pytest.fixture(params=["csv", "xlsx"])
def table(request, save):
    def write(content):
        is_csv = request.param == "csv"
        return save(f"a.{request.param}", content if is_csv else workbook(a=csv.reader(io.StringIO(content))))

    return write


@pytest.mark.parametrize(
    "content",
    [
        "Reviews\nid,text\n1,a\n2,b\n",
        "Reviews,,\nExported by,me,\n,,\nid,text,stars\n1,a,5\n2,b,4\n",
        "Reviews\n\ntext\na\nb\n",
        "# Exported in May\n# by me\ntext\na\nb\n",
        "Reviews\ntext,stars\na,1\nb,2\n",
        "Text\nid,text\n1,a\n2,b\n",
        'text,"stars\n(1-5)"\na,1\nb,2\n',
        "n,text\n0,a\nn,text\n1,b\n",
    ],
)
def test_the_header_is_found(table, content):
    assert texts_of(table(content)) == ["a", "b"]


@pytest.mark.parametrize(
    "content",
    [
        "body\nfirst\ntext\nlast\n",
        "body\nfirst\n\nText\nlast\n",
        "id, body, kind\n0, first, image\n1, second, text\n",
        "body,kind\n\nfirst,image\n\nsecond,text\n",
        ",body\nfirst,text\n",
        ",,body\n,,first\n,,text\n",
        "id,body,\n1,text,note\n",
        'id,body\n1,"first\nimage,text,video\n"\n',
    ],
)
def test_a_cell_is_not_taken_for_the_header(table, content):
    with pytest.raises(FileFormatError, match=r" 1: in the header, there is no field 'text'.*body"):
        texts_of(table(content))


def test_the_message_says_how_to_pass_a_title_that_looks_like_data(table):
    path = table("Exported by,me\nid,text\n1,a\n")
    with pytest.raises(FileFormatError, match="--skip-lines 1"):
        texts_of(path)
    assert texts_of(path, skip_lines=1) == ["a"]


def test_several_fields_and_numbered_columns(table):
    path = table("标题,内容\n渡轮,七点出发\n")
    assert texts_of(path, field=["内容", "标题"]) == ["七点出发\n渡轮"]
    assert texts_of(path, column=2) == ["内容", "七点出发"]
    assert texts_of(path, column=[1, 2], skip_lines=1) == ["渡轮\n七点出发"]
    for field in ("标题,内容", ["标题", "作者"]):
        with pytest.raises(FileFormatError, match="found '标题', '内容'"):
            texts_of(path, field=field)
    with pytest.raises(FileFormatError, match="column"):
        texts_of(path, column=3)


def test_the_delimiter_of_a_table_with_no_header(save):
    assert texts_of(save("a.csv", "1\ta, b\n2\tc, d\n"), column=2) == ["a, b", "c, d"]
    assert texts_of(save("a.csv", "1;a, b\n2;c\n"), column=2) == ["a, b", "c"]
    path = save("a.csv", "1;a, b\n2;c, d\n")
    with pytest.raises(FileFormatError, match="--csv-delimiter"):
        texts_of(path, column=2)
    assert texts_of(path, column=2, delimiter=";") == ["a, b", "c, d"]


def test_a_single_column_needs_no_quotes_around_commas(save):
    assert texts_of(save("a.csv", 'text\na, b\n"c; ""d"""\ne\n')) == ["a, b", 'c; "d"', "e"]
    with pytest.raises(FileFormatError, match=r"line 2: .*2 cells"):
        texts_of(save("a.csv", "Text\nid,body\n1,a\n"))


def plain_tsv(texts):
    return "id\ttext\n" + "".join(f"{number}\t{text}\n" for number, text in enumerate(texts))


@pytest.mark.parametrize("look_ahead", [60, 1 << 20])
@pytest.mark.parametrize(
    "texts",
    [
        ['"Wait.', "It is shut.", 'Go."', '"Stop!" she said.'],
        ['"Never closed', *"abc" * 20],
        ['"Hi"', '5" nails'],
    ],
)
def test_plain_tsv(save, monkeypatch, texts, look_ahead):
    monkeypatch.setattr(delimited, "_LOOK_AHEAD", look_ahead)
    texts = ["a"] * 30 + texts
    found = read_documents(save("a.tsv", plain_tsv(texts)), ReadOptions())
    assert [(line, text) for text, _, line in found] == list(enumerate(texts, 2))


def test_tsv_that_could_be_either(save):
    texts = ['"Wait.', "It is shut.", 'Go."']
    path = save("a.tsv", plain_tsv(texts))
    with pytest.raises(FileFormatError, match=r"line 2: .*--quoting none"):
        texts_of(path)
    assert texts_of(path, quoting="none") == texts
    assert texts_of(path, quoting="csv") == ["Wait.\n1\tIt is shut.\n2\tGo."]


def test_quotation_marks_in_other_columns_need_no_decision(save):
    assert texts_of(save("a.tsv", 'name\ttext\n"x"\ta\n"y"\tb\n')) == ["a", "b"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.text('"a \t\n', min_size=1, max_size=6), min_size=1, max_size=4), st.sampled_from([0, 1]))
def test_a_spreadsheets_tsv_is_never_misread(tmp_path_factory, texts, quoting):
    path = tmp_path_factory.getbasetemp() / "quoted.tsv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter="\t", quoting=quoting).writerows([("id", "text"), *enumerate(texts)])
    try:
        assert texts_of(path) == texts
    except FileFormatError as error:
        assert "--quoting csv" in str(error) and not any('"' in text for text in texts)


def test_a_workbooks_cells_as_text(save):
    values = ["a_x000D_\nb", 7, 0.1 + 0.2, True, datetime.datetime(2024, 5, 1), None]
    book = workbook(a=[("id", "text"), *enumerate(values)])
    expected = ["a\nb", "7", "0.3", "TRUE", "2024-05-01", ""]
    assert texts_of(save("a.xlsx", book)) == expected
    assert texts_of(save("unnamed", edited(book, b'ref="A1:B7"', b'ref="A1:B2"'))) == expected


def test_formulas_and_errors(save):
    book = workbook(a=[("id", "text"), (1, "=1+1"), (2, "#N/A"), ("=2+1", "c")])
    with pytest.raises(FileFormatError, match=r"row 2: .*formula"):
        texts_of(save("a.xlsx", book))
    path = save("a.xlsx", edited(book, b"<f>1+1</f>", b"<f>1+1</f><v>2</v>"))
    with pytest.raises(FileFormatError, match=r"row 3: .*error"):
        texts_of(path)
    assert texts_of(path, on_error="skip") == ["2", "c"]


def test_every_visible_sheet_with_the_field_is_read(save, caplog):
    book = workbook(
        notes=[["Hello"]], May=[["text"], ["a"]], hidden=[["text"], ["x"]], June=[["text"], ["b"]], c=[]
    )
    path = save("a.xlsx", book)
    assert list(read_documents(path, ReadOptions())) == [("a", f"{path}/May", 2), ("b", f"{path}/June", 2)]
    assert "['notes', 'hidden']" in caplog.text


def test_a_damaged_workbook(save):
    with pytest.raises(FileFormatError, match=r"a\.xlsx is a damaged workbook"):
        texts_of(save("a.xlsx", edited(workbook(a=[["text"], ["a"]]), b"</sheetData>", b"<")))
    with pytest.raises(FileFormatError, match=r"b\.xlsx is empty"):
        texts_of(save("b.xlsx", b""))
