"""A 64-bit sum that is moved or added in 32-bit halves has the normal form of the whole."""

import pytest

from tests.support.specs import verdict

BUTTERFLY = """
transform t(noundef x: i64) {{
  source {{ return reduce(add, x) }}
  target {{
    lo = amdgcn.set.inactive(trunc(x, i32), 0)
    hi = amdgcn.set.inactive(trunc(lshr(x, 32), i32), {fill})
    for step in (1, 2, 4, 8, 16, 32) {{
      a = lo[lane ^ step]; b = hi[lane ^ step]
      {add}
    }}
    return amdgcn.strict.wwm(concat(lo, hi))
  }}
}}
"""
WIDE = "v = concat(lo, hi) + concat(a, b); lo = trunc(v, i32); hi = trunc(lshr(v, 32), i32)"


@pytest.mark.parametrize(
    ("add", "fill", "expected"),
    [
        (WIDE, 0, "proved"),
        (WIDE, 1, "refuted"),
        ("lo += a; hi += b + zext(ult(lo, a), i32)", 0, "proved"),
        ("old = lo; lo += a; hi += b + zext(ult(lo, old), i32)", 0, "proved"),
        ("lo += a; hi += b + zext(ule(lo, a), i32)", 0, "refuted"),
        ("lo += a; hi += b + zext(ult(lo, b), i32)", 0, "refuted"),
        ("lo += a; hi += b + zext(step != 8 && ult(lo, a), i32)", 0, "refuted"),
    ],
)
def test_a_sum_in_halves(add, fill, expected):
    assert verdict(BUTTERFLY.format(add=add, fill=fill), 64, chip="gfx900") == expected
