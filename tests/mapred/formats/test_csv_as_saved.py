"""CSV as people, Windows and spreadsheets save it: the clean file's records, or a message that settles it."""

import pytest

from mapred.formats import BadInput
from tests.mapred.formats.reading import assert_same_at_every_split, batches, objects, prepare, records

HEADER = "id,name,score\n"
BODY = '007,"Lee, Zoë",1234.5\n12,Bo,4\n'
CLEAN = HEADER + BODY
RECORDS = [{"id": "007", "name": "Lee, Zoë", "score": 1234.5}, {"id": "12", "name": "Bo", "score": 4.0}]

SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": "Scores\n\n" + CLEAN,
    "title with a comma": "Scores, spring 2024\n" + CLEAN,
    "title padded by a spreadsheet": '"Scores",,\n,,\n' + CLEAN,
    "export details": "By,Ann,\nRows,2,\n\n" + CLEAN,
    "semicolons": "id;name;score\n007;Lee, Zoë;1234.5\n12;Bo;4\n",
    "sep line": "sep=;\nid;name;score\n007;Lee, Zoë;1234.5\n12;Bo;4\n",
    "tabs": "id\tname\tscore\n007\tLee, Zoë\t1234.5\n12\tBo\t4\n",
    "all quoted": '"id","name","score"\n"007","Lee, Zoë","1234.5"\n"12","Bo","4"\n',
    "spaces after delimiters": 'id, name, score\n007, "Lee, Zoë", 1234.5\n12, Bo, 4\n',
    "spaces around names and numbers": 'id ,name ,score \n007,"Lee, Zoë", 1234.5 \n12,Bo,4\n',
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "other column order": 'score,id,name\n1234.5,007,"Lee, Zoë"\n4,12,Bo\n',
    "files joined by cat": CLEAN.replace("\n12", "\n\ufeff" + HEADER + "12"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
}
SAVED_IN_EUROPE = {
    "decimal comma": "id;name;score\n007;Lee, Zoë;1234,5\n12;Bo;4\n",
    "thousands points": "id;name;score\n007;Lee, Zoë;1.234,5\n12;Bo;4\n",
    "thousands spaces": "id;name;score\n007;Lee, Zoë;1\u00a0234,5\n12;Bo;4\n",
}


@pytest.mark.parametrize("how", SAVED | SAVED_IN_EUROPE)
def test_gives_the_clean_files_records_however_it_is_split(how):
    spec, sources = prepare((SAVED | SAVED_IN_EUROPE)[how].encode(), "csv")
    for split_bytes in (1, 11, 1000):
        found = objects(batches(spec, sources, split_bytes))
        assert found == RECORDS
        assert {type(record["score"]) for record in found} == {float}


def test_files_of_one_job_may_each_be_saved_another_way():
    files = {
        "empty": "",
        "header only": HEADER,
        **SAVED,
        "no header": BODY,
        "capitals": HEADER.upper() + BODY,
    }
    del files["thousands"]
    assert records({path: text.encode() for path, text in files.items()}, "csv") == RECORDS * (len(files) - 2)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_reads_a_named_encoding(encoding):
    data = SAVED["blank rows"].replace("name", "année").encode(encoding)
    rows = objects(batches(*prepare(data, "csv", encoding=encoding), 9))
    assert [row["année"] for row in rows] == ["Lee, Zoë", "Bo"]


def test_a_first_row_of_numbers_is_a_record():
    assert records(b"100,6,3.0\n122,1,2.5\n", "csv") == [
        {"f0": 100, "f1": 6, "f2": 3.0},
        {"f0": 122, "f1": 1, "f2": 2.5},
    ]
    assert records(b"a,b\n", "csv", names="x,y") == [{"x": "a", "y": "b"}]


def test_names_that_are_missing_or_repeated_lose_no_column():
    assert records(b",a,a\n0,x,y\n", "csv") == [{"f0": 0, "a": "x", "a_2": "y"}]


def test_only_the_chosen_columns_are_read_under_the_names_given():
    files = {"a": b"ID,x,n\n1,?,2\n", "b": b"n,y,z,id\n4,?,?,3\n"}
    assert records(files, "csv", columns="n,id") == [{"n": 2, "id": 1}, {"n": 4, "id": 3}]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "0"], [1, -2, 0]),
        (["1", "2.5", "1e3", ".5"], [1.0, 2.5, 1000.0, 0.5]),
        (["1", "", "NA", "\\N"], [1, None, None, None]),
        (["NA", "US", ""], None),
        (["7", "007"], None),
        (["7", "-07"], None),
        (["+4930123", "12"], None),
        (["0x1F", "12"], None),
        (["12", "12345678901234567890"], None),
        (["12", "13", "A17"], None),
        (["2024-01-31", "01/02/2024"], None),
        (["nan", "inf"], None),
    ],
)
def test_a_column_is_numbers_only_if_nothing_is_lost_by_it(cells, expected):
    data = "k,v\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))
    assert repr([row["v"] for row in records(data.encode(), "csv")]) == repr(expected or cells)


def test_a_column_has_one_type_whatever_each_split_holds():
    data = b"id,score\n" + b"1,2\n" * 600_000 + b"007,2.5\n"
    schemas = {batch.arrow().schema for batch in batches(*prepare(data, "csv"), 500_000)}
    assert [[str(kind) for kind in schema.types] for schema in schemas] == [["string", "double"]]


@pytest.mark.parametrize("cell", ["007", "-07", "+7", "0x1F", "2.5", "x", "1,234", "99999999999999999999"])
def test_a_cell_that_the_sample_missed_is_refused_and_not_bent(cell):
    spec, _ = prepare(b"k;v\na;1\n", "csv")
    _, sources = prepare(f"k;v\na;1\nb;{cell}\n".encode())
    with pytest.raises(BadInput, match=r"/in/a, line 3 \(byte 8\): column 'v'.*rackwise.input.types=v:"):
        objects(batches(spec, sources))


def test_stated_types_win():
    data = b"a,b,c,d\n007,1,TRUE,2\n"
    rows = records(data, "csv", types="A:int,b:float,c:bool,string")
    assert repr(rows) == repr([{"a": 7, "b": 1.0, "c": True, "d": "2"}])


@pytest.mark.parametrize(
    ("text", "line", "option", "value", "last"),
    [
        ("a;b\nx;1,234\ny;5\n", 2, "decimal", ",", ["y", 5.0]),
        ("a;b\nx;1,234\ny;5\n", 2, "decimal", ".", ["y", 5]),
        ('a,b\nx,"1,234"\ny,"5,678"\n', 2, "decimal", ".", ["y", 5678]),
        ("a;b\n1,5;2.5\n", 2, "types", "b:string", [1.5, "2.5"]),
        ("a,b\nx,1.5\ny,2.5\nz,?\n", 4, "missing", "?", ["z", None]),
        ("a,b\nx,1\ny,(7)\n", 3, "types", "b:string", ["y", "(7)"]),
        ("a,b\nx,1\ny,2\nTotal,3\n", 4, "skip_pattern", "^Total", ["y", 2]),
        ("a,b\nx,1\ny,2\nTotal,3\n", 4, "skip_pattern", "", ["Total", 3]),
        ("a,b,c\n,kg,\nx,1,3\ny,2,4\n", 2, "skip_pattern", "^,kg", ["y", 2, 4]),
        ("Page,1\n\nname,n\nx,1\ny,2\n", 3, "skip_rows", "2", ["y", 2]),
        ("Page,1\nname,n\nx,1\ny,2\nz,3\n", 2, "skip_rows", "1", ["z", 3]),
        ("Scores\n1,2\n3,4\n", 1, "skip_rows", "1", [3, 4]),
        ("country,2023\nPeru,5\n", 1, "header", "true", ["Peru", 5]),
        ("2024-01-31,up\n2024-02-01,down\n", 1, "header", "false", ["2024-02-01", "down"]),
        ("Ann,yes\nBo,no\nCy,yes\n", 1, "header", "false", ["Cy", "yes"]),
        ("name,1,2\nAnn,yes,no\n", 1, "header", "true", ["Ann", "yes", "no"]),
        ("1,5;2\n3,5;4\n", 1, "delimiter", ";", [3.5, 4]),
        ('a\tb\n"Hi" she said\t1\n', 2, "quote", "none", ['"Hi" she said', 1]),
        ('a,b\nx,1\n"y,2\nz,3\n', 3, "quote", "none", ["z", 3]),
        ('a,b\n"x,1\n"y",2\n', 3, "quote", "none", ['"y"', 2]),
        ("a,b\nx,1\n\n# note\ny,2\n", 4, "skip_pattern", "^#", ["y", 2]),
    ],
)
def test_a_doubt_names_the_file_the_place_and_the_option_that_settles_it(text, line, option, value, last):
    with pytest.raises(BadInput) as refusal:
        records(text.encode(), "csv")
    assert str(refusal.value).startswith(f"/in/a, line {line} ")
    assert f"rackwise.input.{option}=" in str(refusal.value)
    assert repr(list(records(text.encode(), "csv", **{option: value})[-1].values())) == repr(last)


@pytest.mark.parametrize("other", [b"a,c\nx,1\n", b"a,b,c\nx,1,2\n", b"a,b,\nx,1,2\n", b"x,1,2\n"])
def test_a_file_with_other_columns_is_refused(other):
    with pytest.raises(BadInput, match=r"^second, line \d .*rackwise.input.columns="):
        records({"first": b"a,b\nx,1\n", "second": other}, "csv")


def test_an_unknown_column_is_refused_with_the_known_ones():
    with pytest.raises(BadInput, match="no column 'nmae'; it has id, name, score"):
        prepare(CLEAN.encode(), "csv", types="nmae:string")


def test_a_row_of_spaces_is_blank_whatever_shares_its_batch():
    spec, sources = prepare(b"a,b\nx,y\n ,\t\n,\n", "csv", header="true")
    assert_same_at_every_split(spec, sources, [{"a": "x", "b": "y"}])


def test_a_file_of_cr_lines_with_one_lf_is_not_taken_for_a_bare_header():
    with pytest.raises(BadInput, match="end in CR"):
        records(b"a,b\rx,1\ry,2\n", "csv")


@pytest.mark.parametrize(
    "text",
    [
        "Ann,Oslo\nBo,Rome\n",
        "apple\npear\n",
        "Ann,Oslo\n",
        "Ann,NA\nBo,2\nCy,x\n",
        'Ann,Oslo\nBo,"Paris, TX"\n',
    ],
)
def test_a_first_row_of_words_is_not_dropped_without_evidence(text):
    with pytest.raises(BadInput, match=r"line 1 .*rackwise.input.header="):
        records({"a": text.encode(), "b": text.encode()}, "csv")
    assert len(records(text.encode(), "csv", header="false")) == text.count("\n")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("name,day\nAnn,2024-01-31\n", {}),
        ("name,mail\nAnn,ann@example.com\n", {}),
        ('name,note\n"Ann",\n', {}),
        ("Name,city\nAnn,Oslo\n", {"columns": "name"}),
    ],
)
def test_a_header_over_words_is_known_by_its_columns_or_by_the_job(text, options):
    assert [row["name"] for row in records(text.encode(), "csv", **options)] == ["Ann"]
