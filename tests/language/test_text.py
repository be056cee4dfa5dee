"""Strings and bytes that are known only at run time."""

import math

import numpy as np
import pytest
from anyjit import njit, prange
from oracle import check, compare

SAMPLES = [
    "",
    " ",
    "a",
    "Hello, World",
    "  two  words \n",
    "aaaa",
    "ǅß ΑΣ Σ.İ",
    "a\r\nb\x85c",
    "٣4",
    "😀'\"\\\0",
]


def compiled(function):
    return njit(function, cache=False)


def each_sample(function, *more, samples=SAMPLES):
    function = compiled(function)
    for sample in samples:
        compare(function, sample, *more)


def test_a_new_string_is_no_new_compile():
    count = compiled(lambda s, mode: sum([c == "a" for c in s]) if mode == "count" else len(s))
    assert [count("banana", "count"), count("abc" * 1000, "count"), count("é", "other")] == [3, 1000, 1]
    assert len(count.signatures) == 1


def test_only_the_string_that_must_be_a_constant_is_one():
    pad = compiled(lambda s, mode: np.pad(np.arange(len(s)), 1, mode))
    for text in ("ab", "abc", "abcd"):
        compare(pad, text, "wrap")
    assert len(pad.signatures) == 1
    compare(pad, "ab", "edge")


def test_no_string_argument_is_written_to_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYJIT_CACHE_DIR", str(tmp_path))
    assert njit(lambda names, at: names[at])(["-".join("xyz"), "other"], 0) == "x-y-z"
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files and not any(b"x-y-z" in path.read_bytes() for path in files)


def test_an_option_is_tested_in_a_region(mode):
    def activate(a, kind):
        for i in prange(len(a)):
            a[i] = max(a[i], 0) if kind == "relu" else -a[i]

    function = njit(activate, cache=False, **mode)
    for kind in ("relu", "relu2", "rel", "é" * 30):
        compare(function, np.array([-1.0, 2.0]), kind)


def test_syntax():
    def syntax(s):
        letters = [c for c in s]  # noqa: C416
        parts = s[1:], s[::-1], s[-3:-1], s[::2], s * 2, "<" + s + ">"
        return letters, parts, bool(s), s < "b", s >= "a", s != "a", "a" in s, s in "banana", s[1], ord(s[-1])

    each_sample(syntax)


def test_searching():
    def search(s, t):
        found = s.find(t), s.rfind(t), s.count(t), s.find(t, 2), s.count(t, -3, 40), s.find(t, 40)
        ends = s.startswith(t), s.endswith((t, "d")), s.removeprefix(t), s.removesuffix(t)
        return found, ends, s.replace(t, "--"), s.replace(t, "", 1), s.strip(t), s.index(t)

    function = compiled(search)
    for sample in SAMPLES:
        for wanted in ("", "a", "aa", " "):
            compare(function, sample, wanted)


def test_splitting_and_joining():
    def split(s, t, n):
        lines = s.splitlines(), s.splitlines(True), s.strip(), s.lstrip(), s.rstrip()
        by_space = s.split(), s.split(None, n), s.rsplit(maxsplit=n), t.join(s), "+".join(s.split())
        return lines, by_space, s.split(t), s.split(t, n), s.rsplit(t, n), s.partition(t), s.rpartition(t)

    function = compiled(split)
    for sample in SAMPLES:
        for separator, most in (("a", 1), ("aa", 0), (" ", -1), ("", 1)):
            compare(function, sample, separator, most)


def test_cases_and_classes():
    def classify(s):
        cases = s.lower(), s.upper(), s.title(), s.capitalize(), s.swapcase(), s.casefold()
        kinds = s.isalpha(), s.isalnum(), s.isdigit(), s.isdecimal(), s.isnumeric(), s.isspace(), s.isascii()
        return cases, kinds, s.islower(), s.isupper(), s.istitle(), s.isprintable(), repr(s) * 1

    every = "".join(map(chr, range(0x20000)))
    each_sample(classify, samples=[*SAMPLES, every, *every[:0x250], *every[0x1F80:0x2190]])


def test_padding_and_translating():
    table = str.maketrans({"a": "long", "l": None})

    def pad(s, n):
        swapped = s.translate(str.maketrans("ab", "ba", " "))
        return s.center(n, "*"), s.ljust(n), s.rjust(n, "."), ("-" + s).zfill(n), s.translate(table), swapped

    each_sample(pad, 7)


def test_bytes():
    def use(b):
        parts = b[1:], b + b"\xff", b.split(b","), b.upper(), b.strip(), b == b"a", 97 in b, b.count(b"a")
        return list(b), parts, np.frombuffer(b, np.uint8).sum(), bytes([x ^ 1 for x in b]), b.decode()

    broken = [b"\xc3", b"\xe0\x80\x80", b"\xed\xa0\x80", b"\xf0\x9f\x41", b"\x80"]
    each_sample(use, samples=[*(sample.encode() for sample in SAMPLES), *broken])
    each_sample(
        lambda s: (s.encode(), s.encode("latin-1"), bytes(s, "ascii")), samples=[*SAMPLES, "é", "a\ud800"]
    )


def test_numbers_from_text():
    texts = [
        "12",
        " -7\n",
        "+1_000",
        "1__0",
        "_1",
        "",
        "0x1f",
        "010",
        "0_0",
        "٣٤",
        "1e3",
        "-.5",
        "1_0.2_5",
        "1._5",
    ]
    texts += ["inf", "-Infinity", "nan", "1e", "0b_1", "z"]
    each_sample(lambda s: float(s), samples=texts)
    check(lambda s: int(s), str(-(2**63)))
    for base in (10, 0, 16):
        each_sample(lambda s, base: int(s, base), base, samples=texts)


FLOATS = [
    0.0,
    -0.0,
    1.0,
    0.1,
    -2.5,
    1e16,
    1e15,
    123456.789,
    1e-4,
    1e-5,
    5e-324,
    1.8e308 / 2,
    math.inf,
    math.nan,
    99.9999,
]


def test_floats_as_text():
    def show(x):
        return [
            str(x),
            f"{x:.3f}|{x:10.2e}|{x:g}|{x:+.3}|{x:#.4g}|{x:,.1f}|{x:08.2f}|{x:^9.0%}|{x:G}|{x:.0e}|{x:.0f}",
        ] * 1

    def kept(x):
        return "".join(show(x) + [repr(np.float64(x)), "%5.1f %s %r" % (x, x, (x, None))])  # noqa: UP031

    each_sample(kept, samples=FLOATS)


def test_integers_as_text():
    def show(n):
        plain = f"{n}|{n:5d}|{n:<5}|{n:05}|{n:,}|{n:#x}|{n:_b}|{n: X}|{n > 0}|{n:.1f}"
        return "".join([plain, "%03d%%%x%-4s|" % (n, n, n), "{1}{0:+}{a!r}".format(n, "x", a="y"), bin(n)])  # noqa: UP031

    each_sample(show, samples=[0, 7, -1234567, 2**63 - 1, -(2**63)])


def test_text_is_built_up_in_a_loop():
    def build(n):
        text, early = "", ""
        for at in range(n):
            text += f"{at},"
            if at == n // 2:
                early = text
        return text, early + "!", early

    function = compiled(build)
    for n in (0, 3, 300):
        compare(function, n)


def test_strings_are_keys_by_their_contents():
    def count(counts, text, k):
        for at in range(len(text) - k + 1):
            word = text[at : at + k]
            counts[word] = counts.get(word, 0) + 1
        del counts["ab"]
        return {(word, len(word)) for word in counts}, sorted(counts), counts["missing"]

    function = compiled(count)
    many = {f"key {at}": at for at in range(20)}
    compare(function, many | {"ab": 1, "missing": 0}, "abcabca", 2)
    assert compare(function, many, "abab", 2).args == ("missing",)


def test_an_exception_holds_text():
    def fail(name, a):
        raise ValueError(f"no {name!r} in {a}", name.upper())

    check(fail, "x" * 5, np.arange(3))


@pytest.mark.parametrize("text", ["AC", "ACGTTGCA" * 20])
def test_a_constant_string_is_indexed_and_looped_over(text):
    def use(at):
        return text[at], text[at:], sum([ord(c) for c in text]), text.find("G", at)

    check(use, 1)
