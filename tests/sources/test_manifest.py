import csv
import unicodedata

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irisedge import IrisEdgeError
from irisedge.core.geometry import Circle
from irisedge.sources.manifest import parse_sex_labels, read_manifest

CLEAN = """\
path,subject,sex,eye,iris_x,iris_y,iris_r,site
a/1.png,007,female,left,1.5,2,30,x
b/2.png,8,male,right,,,,y
"""
AS_SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "usual headings": CLEAN.replace("path,subject,sex", "Filename,Subject ID,Gender"),
    "numbers as decimals": CLEAN.replace(",8,", ",8.0,"),
    "space after a quote": CLEAN.replace("a/1.png,", '"a/1.png" ,'),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("1.5", "1,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title rows": "Volunteers, January,,\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,,,,,\n\n"),
    "spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("path,subject,sex,eye,iris_x", "Path,SUBJECT,Sex,Eye,Iris X"),
    "short labels": CLEAN.replace("female,left", "F,L").replace("male,right", "Male,R"),
    "windows paths": CLEAN.replace("/", "\\"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "not available": CLEAN.replace(",,,,", ",NA,NA,NA,"),
}


def read(tmp_path, text, **options):
    (tmp_path / "m.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_manifest(tmp_path / "m.csv", **options)


@pytest.mark.parametrize("text", [CLEAN, *AS_SAVED.values()], ids=["clean", *AS_SAVED])
def test_a_manifest_as_people_save_it(tmp_path, text):
    assert [
        (row.path, row.subject, row.sex, row.eye, row.iris, row.extra) for row in read(tmp_path, text)
    ] == [
        (tmp_path / "a/1.png", "007", "female", "left", Circle(1.5, 2, 30), {"site": "x"}),
        (tmp_path / "b/2.png", "8", "male", "right", None, {"site": "y"}),
    ]


@given(
    st.lists(st.text("aeinrsAZéèüßøñÅçÖ€", min_size=1, max_size=9), min_size=1, max_size=4),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_accents_survive_each_encoding(tmp_path_factory, names, encoding):
    text = "path,subject,sex\n" + "".join(f"{name}.png,s1,f\n" for name in names)
    rows = read(tmp_path_factory.getbasetemp(), text.encode(encoding))
    assert [row.path.stem for row in rows] == names


def test_a_workbook_is_read_from_whichever_sheet_has_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for cells in csv.reader(CLEAN.splitlines()):
        sheet.append([{"8": 8, "1.5": 1.5, "": None}.get(cell, cell) for cell in cells])
    book.save(tmp_path / "m.xlsx")
    assert read_manifest(tmp_path / "m.xlsx") == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    "spellings",
    [("7", "7.0"), ("José", unicodedata.normalize("NFD", "José")), ("a b", "a\xa0 b"), ("ab", "a\u200bb")],
)
def test_one_person_under_two_spellings_is_one(tmp_path, spellings):
    text = "path,subject,sex\n" + "".join(f"a.png,{subject},f\n" for subject in spellings)
    assert {row.subject for row in read(tmp_path, text)} == {spellings[0]}


def test_a_columns_own_name_goes_before_an_alias(tmp_path):
    [row] = read(tmp_path, "path,subject,sex,gender\na.png,a,f,other\n")
    assert (row.sex, row.extra) == ("female", {"gender": "other"})


def test_a_note_may_span_lines(tmp_path):
    rows = read(tmp_path, 'path,subject,sex,note\na.png,a,f,"one\ntwo, three, four"\nb.png,b,m,\n')
    assert [row.line for row in rows] == [2, 4]


def test_numeric_labels_need_their_mapping(tmp_path):
    text = "path,subject,sex\na.png,a,0\nb.png,b,1\n"
    with pytest.raises(IrisEdgeError, match=r"line 2: sex '0'.*--sex-labels"):
        read(tmp_path, text)
    assert [row.sex for row in read(tmp_path, text, sexes=parse_sex_labels("0=M, 1=female"))] == [
        "male",
        "female",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("path,sex\na.png,f\n", "no header row with the columns path, subject, sex"),
        ("path,subject,sex\n", "lists no images"),
        ("path,subject,sex,Sex\n", "two columns are named sex"),
        ("file,image,subject,sex\n", "file and image could each be path"),
        ("path,id,sex\na.png,1,f\n", "no header row"),
        (CLEAN.replace(",x\n", ',"tall\n'), "line 2: a quote"),
        (CLEAN.replace(",y\n", ',"tall\n'), "line 3: a quote"),
        (CLEAN.replace(",x\n", ',"tall\n').replace(",y\n", ',6"\n'), "line 2: a quote"),
        (CLEAN.replace(",x\n", ',"tall\n') + "c.png,9,male\n" * 20_000, "line 2: .*quote"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "save it as .xlsx"),
        (b"PK\x03\x04" + bytes(99), "not a workbook"),
        (CLEAN + "c.png,007,male\n", "line 4: subject '007' is male here, but female on line 2"),
        (CLEAN + "c.png,7,female\n", "line 4: subject '7' differs from '007'"),
        (CLEAN + "c.png,,female\n", "line 4: subject is empty"),
        (CLEAN + "c.png,9,female,both\n", "eye 'both'"),
        (CLEAN + "c.png,9,female,left,1,2,\n", "iris_r '' is not a number"),
        (CLEAN + "c.png,9,female,left,1,2,0\n", "iris_r must be above 0"),
        (CLEAN + 'c.png,9,female,left,"1,234",2,3\n', "thousands or a fraction"),
        (CLEAN + "c.png,9,female,left,1,5,2,5,30,5,x\n", "more cells"),
        (CLEAN + "C:\\eyes\\c.png,9,female\n", "relative to the manifest"),
    ],
    ids=lambda value: value[:50],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(IrisEdgeError, match=f"m.csv.*{cause}"):
        read(tmp_path, text)
