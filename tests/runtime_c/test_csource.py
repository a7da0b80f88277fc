"""Python reads the constants and the structs of C headers as a C compiler does."""

import pytest

from edgeq.csource import Header


@pytest.fixture
def header(tmp_path):
    def parsed(text):
        (tmp_path / "x.h").write_text(f"#ifndef X_H\n#define X_H\n{text}\n#endif\n")
        return Header(tmp_path / "x.h")

    return parsed


def test_constants(header):
    found = header(
        """enum { EQ_BIG = 1 << 20, EQ_LOW = -3, EQ_NEXT, /* EQ_GONE = 1, */
                  EQ_SUM = 2 * EQ_BIG + (0x10u | 1) };
        typedef enum { EQ_FIRST, EQ_SECOND } eq_named;"""
    )
    expected = {"BIG": 2**20, "LOW": -3, "NEXT": -2, "SUM": 2**21 + 17, "FIRST": 0, "SECOND": 1}
    assert found.starting_with("") == expected


def test_fields_that_share_a_declaration(header):
    found = header(
        """enum { EQ_N = 1 << 1 };
        typedef struct { uint32_t a, b; } eq_pair;
        typedef struct { int16_t c, d[EQ_N + 1]; eq_pair pairs[EQ_N]; } eq_all;"""
    )
    pair = found.pack("eq_pair", a=1, b=2)
    assert pair == b"\1\0\0\0\2\0\0\0"
    packed = found.pack("eq_all", c=-2, d=[3, 4, 5], pairs=2 * pair)
    assert packed == b"\xfe\xff\3\0\4\0\5\0" + 2 * pair
    assert (found.size("eq_all"), found.offset("eq_all", "pairs")) == (24, 8)
    assert found.unpack("eq_all", packed)["c"] == -2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("typedef struct { uint8_t a; uint32_t b; } eq_x;", "eq_x.b .* padding"),
        ("typedef struct { uint32_t a; uint8_t b; } eq_x;", "padding at its end"),
        ("typedef struct { uint32_t a : 3; } eq_x;", "bit-field"),
        ("enum { EQ_A = 1 ? 2 : 3 };", "not supported"),
    ],
)
def test_what_cannot_be_read_truly_is_an_error(header, text, message):
    with pytest.raises(ValueError, match=message):
        header(text)
