import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stream_od.errors import StreamOdError
from stream_od.records import limits
from tests.records.reading import quick

ROWS = {0: {"site": "Zürich", "load": 1234.5}, 1: {"site": "Bern", "load": -2.25}}


@pytest.mark.parametrize(
    "content",
    [
        "site,load\nZürich,1234.5\nBern,-2.25",
        "\ufeffsite,load\r\nZürich,1234.5\r\nBern,-2.25\r\n",
        "site,load\rZürich,1234.5\rBern,-2.25\r",
        "site\tload\nZürich\t1234.5\nBern\t-2.25\n",
        "site load\nZürich 1234.5\nBern -2.25\n",
        "site | load\nZürich | 1234.5\nBern | -2.25\n",
        '"site","load"\n"Zürich","1,234.5"\n"Bern","(2.25)"\n',
        '"site", "load"\n"Zürich", "1,234.5"\n"Bern", "-2.25"\n',
        "site;load\nZürich;1.234,5\nBern;-2,25\n",
        "site;load\nZürich;1 234,50 €\nBern;2,25-\n",
        "site;load\nZürich;1'234.5\nBern;\N{MINUS SIGN}2.25\n",
        "site;load;;\nZürich;1234,5;;\nBern;-2,25;;\n;;;\n;;;\n",
        "site,load\n\nZürich,$1234.5,\n \nBern,-2.25%,\n",
        "sep=;\nLoads, by site;\n;\nsite;load\nZürich;1234,5\nBern;-2,25\n",
        'site,load,note\nZürich,1234.5,"\n"\nBern,-2.25,\n',
        "site,load\nZürich,1234.5\n\ufeffsite,load\nBern,-2.25\n",
    ],
)
def test_one_table_as_people_save_it(read, content):
    found = read(content)
    assert (found.rows, found.rejected) == (ROWS, {})


def test_a_skipped_title_is_reported(read):
    assert "line 2" in read("Loads\nsite,load\nBern,1\n").notes


@pytest.mark.parametrize(
    ("content", "option", "hints", "first_row"),
    [
        ("a;b\n1,234;5\n", "--decimal", {"decimal": ","}, {"a": 1.234, "b": 5}),
        ("a;b\n1.234;5\n", "--decimal", {"decimal": ","}, {"a": 1234, "b": 5}),
        ('a,b\n"1,234",5\n', "--decimal", {"decimal": "."}, {"a": 1234, "b": 5}),
        ("1.5,x\n2.5,y\n", "--header-line", {"header_line": 0}, {"column_1": 1.5, "column_2": "x"}),
        ("T\nsite,2025\nBern,3\n", "--header-line", {"header_line": 2}, {"site": "Bern", "2025": 3}),
        ("Device,17\n\nsite,load\nBern,3\n", "--header-line", {"header_line": 3}, {"site": "Bern", "load": 3}),
        ("heat\n1,5\n2,5\n", "--separator", {"separator": ";"}, {"heat": 1.5}),
        ("a,b\nü,1\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, {"a": "ü", "b": 1}),
        ("ü,b\na,1\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, {"ü": "a", "b": 1}),
        ("a,b\nü,1\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, {"a": "ü", "b": 1}),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(read, content, option, hints, first_row):
    with pytest.raises(StreamOdError, match=option):
        read(content)
    assert read(content, **hints).rows[0] == first_row


def test_other_columns_settle_a_doubtful_mark(read):
    assert read("a;b\n1.234;2,5\n").rows[0] == {"a": 1234, "b": 2.5}
    assert read('a,b\n1.234,"2,5"\n').rows[0] == {"a": 1.234, "b": 2.5}


def test_a_decimal_comma_may_come_late(read):
    assert read("a;b\n" + "1;2\n" * 50 + "2,5;3\n").rows[50] == {"a": 2.5, "b": 3}


def test_keys_and_addresses_are_not_respelled(read):
    found = read("key;host;x\n1.200;192.168.100.200;0,5\n007;;\n", verbatim=frozenset({"key"}))
    assert found.records == [{"key": "1.200", "host": "192.168.100.200", "x": 0.5}, {"key": "007"}]


def test_names(read):
    assert list(read(",a,a\n1,2,3\n").rows[0]) == ["column_1", "a", "a_3"]
    assert read("0,1\n0.5,2\n").rows == {0: {"0": 0.5, "1": 2}}


def test_no_record_is_taken_for_a_header(read):
    assert len(read("0,1\n0,1\n1,1\n").rows) == len(read("yes\nyes\nno\n").rows) == 2
    assert len(read("site,load\nBern,1\n\nChur,NA\nBern,2\n").rows) == 3


def test_a_note_of_two_lines_is_no_header(read):
    found = read('email,amount,note\na@b.ch,1,ok\nc@d.ch,,"called twice\nno answer"\ne@f.ch,3,ok\n')
    assert [row["email"] for row in found.rows.values()] == ["a@b.ch", "c@d.ch", "e@f.ch"]


@pytest.mark.parametrize("hints", [{}, {"header_line": 1}])
@pytest.mark.parametrize("separator", ", \t")
def test_row_names_as_r_writes_them(read, separator, hints):
    content = '"site","load"\n"1","Chur",5.5\n"2","Bern",NA\n"3","Biel",7\n'.replace(",", separator)
    assert read(content, **hints).rows[0] == {"column_1": 1, "site": "Chur", "load": 5.5}


def test_a_name_in_another_letter_case_counts_unless_two_columns_fit(read):
    found = read("PUMP,Heat,HEAT,t,T\n007,1,2,3,4\n", named=frozenset({"pump", "heat", "T"}), verbatim={"pump"})
    assert found.records == [{"pump": "007", "Heat": 1, "HEAT": 2, "t": 3, "T": 4}]


def test_bad_rows_keep_their_numbers(read):
    found = read('a,b,c\n1,2,3\n1,2,3,4\n,,\nend\n5,6\n7,"open,9\n5" pipe,"x\ny",3\n1,2,3\n', chunk_bytes=3)
    assert found.rejected == {
        1: "the header has 3 cells, and this row 4",
        3: "the header has 3 cells, and this row 1",
        5: "a quote that is never closed",
    }
    assert (found.rows[2], found.rows[4], found.rows[6]["b"]) == ({}, {"a": 5, "b": 6}, "x\ny")
    assert "fewer cells than the header: 1" in found.notes


def test_a_stray_quote_after_a_space_shifts_no_row(read):
    found = read('a,b\n1, "x\n2, "y"\n3,4,5\n6,7\n')
    assert (list(found.rejected), found.rows) == ([0, 2], {1: {"a": 2, "b": "y"}, 3: {"a": 6, "b": 7}})


@settings(quick, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(['"', '""', ', "', ",", "\n", " ", "x", "\0"]), max_size=14))
def test_rows_stay_with_their_offsets_among_any_quotes(read, pieces):
    for header in ("a", "a,b"):
        found = read(f"{header}\n{''.join(pieces)}\n6,\n", separator=",", header_line=1)
        assert found.rows[len(found.rows) + len(found.rejected) - 1] == {"a": 6}


def test_an_overlong_row_is_not_read_in_part(read):
    found = read(f"a,b\n1,2\n3,{'é' * limits.MAX_MESSAGE_BYTES}\n5,6\n", chunk_bytes=100_000)
    assert (list(found.rows), found.rejected) == ([0, 2], {1: limits.TOO_LARGE})


def test_too_many_columns(read):
    with pytest.raises(StreamOdError, match=limits.TOO_WIDE):
        read(",".join(f"c{place}" for place in range(limits.MAX_FIELDS + 1)))


@settings(quick, max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('x,;" \n', max_size=6), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_comes_back(read, texts, separator):
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([["n", "text"], *enumerate(texts)])
    assert [record.get("text", "") for record in read(content.getvalue(), separator=separator).records] == texts


@pytest.mark.parametrize("end", ["Total,3,7\n,,\n", '"Grand Total",3,7', ",SUM:,7\r\n"])
def test_a_last_row_of_totals_is_left_out(read, end):
    rows = "site,a,b\nnorth,1,3\nsouth,2,4\n"
    found = read(rows + end)
    assert found == read(rows) and "totals" in found.notes


@pytest.mark.parametrize(
    "rows", ["Total,1\nnorth,2\n", "Total,1\nTotal,2\n", "north,1\nTotal Energies,2\n", 'north,1\nsouth,"a\nTotal,b"\n']
)
def test_other_rows_that_speak_of_a_total_are_records(read, rows):
    assert len(read(f"site,a\n{rows}").rows) == 2
