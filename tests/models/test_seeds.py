import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loaders.build.project import BUILT_IN_PROJECT
from schemas.errors import F1StreamError
from stream.openf1.seeds import LARGEST_SEED_BYTES, SEEDS, read_seed

EVENTS = "session_key,driver_number,lap_number,event_type,description\n"
TYRES = "meeting_key,hard,medium,soft\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="events.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_seed(path)

    return read


def test_the_shipped_seeds_hold_a_header_and_no_facts():
    shipped = {path.name: path for path in (BUILT_IN_PROJECT / "seeds").glob("*.csv")}
    assert shipped.keys() == SEEDS.keys()
    for path in shipped.values():
        assert read_seed(path) == path.read_text()
        assert len(path.read_text().splitlines()) == 1


@pytest.mark.parametrize(
    "saved",
    [
        "\N{BYTE ORDER MARK}" + TYRES.replace("\n", "\r\n") + "1251,C1,C2,C3\r\n",
        TYRES.replace("\n", "\r") + "1251,C1,C2,C3",
        "sep=;\nmeeting_key;hard;medium;soft\n1.251;C1;C2;C3\n;;;\n",
        "My tyres, 2024\n\nMeeting Key\tHARD\tMedium \tsoft\t\n1251.0\tc1\t2\tC 3\t\n",
        'notes,soft,medium,hard,meeting_key\n"a, b",C3,C2,C1,"1,251"\n',
        TYRES + "\n# from the preview\n" + TYRES + '="1251", C1 ,\N{NO-BREAK SPACE}C2,"C3"\n',
    ],
)
def test_a_file_as_spreadsheets_save_it(read, saved):
    assert read(saved, "tyre_allocations.csv") == TYRES + "1251,C1,C2,C3\n"


def test_optional_cells_may_be_blank_or_cut_off(read):
    assert read(EVENTS + "1,n/a,,Wing Damage\n") == EVENTS + "1,,,wing_damage,\n"


@pytest.mark.parametrize(
    ("saved", "complaint"),
    [
        (EVENTS + "\n1,HAM,2,damage,\n", "line 3: driver_number 'HAM' is not a whole number"),
        (EVENTS + "1,4,2.5,damage,\n", "line 2: lap_number '2.5' is not a whole number"),
        (EVENTS + "9.000,4,2,damage,\n", "could mean 9 or 9000"),
        (EVENTS + "#REF!,4,2,damage,\n", "session_key '#REF!' is not a whole number"),
        (EVENTS + "1,4,2,,\n", "line 2: event_type '' is needed"),
        (EVENTS + "1,4,2,damage,wing, floor\n", "line 2: 'floor' is under no heading"),
        (EVENTS + '1,4,2,damage,"wing\n1,5,3,spin,\n', "line 2: a double quote here swallows"),
        ("session_key,event_type\n", "line 1: the column driver_number is missing"),
        ("1,4,2,damage,\n", "has no header"),
        ((EVENTS + "1,4,2,damage,cassé\n").encode("cp1252"), "Save it as 'CSV UTF-8'"),
        (EVENTS.encode("utf-16"), "Save it as 'CSV UTF-8'"),
        pytest.param("x" * (LARGEST_SEED_BYTES + 1), "is over 1,000,000 bytes", id="huge"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(read, saved, complaint):
    with pytest.raises(F1StreamError, match=r"events\.csv") as refusal:
        read(saved)
    assert complaint in str(refusal.value)


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [("1,C1,C2,C3\n1,C2,C3,C4\n", "line 3: .* also on line 2"), ("1,white,,\n", "such as C3")],
)
def test_a_meeting_has_one_allocation_of_real_compounds(read, rows, complaint):
    with pytest.raises(F1StreamError, match=complaint):
        read(TYRES + rows, "tyre_allocations.csv")


@given(
    words=st.lists(st.text("aé漢,;|\"'%\\", min_size=2), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t|"),
)
def test_a_description_survives_any_delimiter(read, words, delimiter):
    description = " ".join(words)
    saved = io.StringIO()
    rows = [EVENTS.strip().split(","), ["1", "4", "2", "damage", description]]
    csv.writer(saved, delimiter=delimiter).writerows(rows)
    assert list(csv.reader(io.StringIO(read(saved.getvalue())))) == rows


def test_a_description_keeps_its_symbols_while_numbers_are_made_plain(read):
    one = "\N{FULLWIDTH DIGIT ONE}"
    assert read(f"{EVENTS}{one},,,debris,2 m² at № 4\n") == EVENTS + "1,,,debris,2 m² at № 4\n"
