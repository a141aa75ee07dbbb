import pytest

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
        (CLEAN.encode("utf-16"), "not UTF-8"),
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
)
def test_a_fault_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(IrisEdgeError, match=f"m.csv.*{cause}"):
        read(tmp_path, text)
