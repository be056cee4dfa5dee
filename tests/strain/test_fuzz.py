"""Random text and bytes for the parsers. The loader and the inside of images are fuzzed in Rust.

`FUZZ_ROUNDS=100` makes each run a hundred times as long.
"""

import os
import random
import re

import anyjit
import numpy as np
import pytest
from anyjit import TypingError, njit
from anyjit._compiler._signatures import signature_of
from oracle import assert_same

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
JUNK = [*"\0\n\t \\'\"#-+*.,:()[]{}=é٣\ud800", "9" * 30]


def mutations(seeds, words, count):
    """The seeds, with a few words or characters put in, taken out or changed."""
    rng = random.Random(0)
    for _ in range(count * ROUNDS):
        parts = re.findall(r"\w\w\w\w+|\w\d+|.", rng.choice(seeds))
        for _ in range(rng.choice([0, 1, 1, 1, 2, 4])):
            at = rng.randint(0, len(parts))
            word = rng.choice(JUNK if rng.random() < 0.2 else words)
            parts[at : at + rng.randint(0, 1)] = [word] * rng.randint(0, 1)
        yield "".join(parts)


def test_selectors():
    backend, kind = "(host|opencl|cuda|level_zero|hip)", "(cpu|gpu|accelerator)"
    shapes = [f"{backend}(:{kind})?(:[0-9]+)?", f"{kind}(:[0-9]+)?", "[0-9]+"]
    seeds = ["host:cpu:0", "gpu, opencl:cpu , HOST", "cuda:1,hip,level_zero:accelerator,0"]
    for text in mutations(seeds, ["host", "cpu", "gpu", "opencl", ":", ",", "0", "7", " "], 3000):
        filters = [":".join(part.strip() for part in each.split(":")) for each in text.lower().split(",")]
        is_valid = all(re.fullmatch("|".join(shapes), each) for each in filters) and "9" * 30 not in text
        try:
            with anyjit.device_context(text) as context:
                assert is_valid and context.device in anyjit.devices(), text
        except anyjit.DeviceNotFoundError:
            assert is_valid, text
        except ValueError:
            assert not is_valid, text


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_signatures():
    seeds = [
        "f8(f8[:, ::1], int64)",
        "void(UniTuple(int32, 2), Optional(float32[:]))",
        "(Array(float64, 2, 'C', readonly=True), Tuple((i8, b1)))",
        "int64(ListType(int64), DictType(int64, f8[:]))",
        "Tuple([c16, u1])(CPointer(f8), types.unicode_type)",
    ]
    words = [*dir(anyjit.types), *"()[],:0", "::1", "-1", "1.5", "None", "'A'", "65", "...", "10000000000"]
    accepted = 0
    for text in mutations(seeds, words, 3000):
        try:
            signature = signature_of(text)
        except TypeError as error:
            assert re.search("not a (signature|type)", str(error)), text
            continue
        accepted += 1
        assert signature == signature_of(text) and repr(signature), text
        compiled = njit(lambda a, b: 0)
        try:
            compiled._declared = [signature]
            compiled(None, 1)
        except TypingError as error:
            assert "signature" in str(error), text
    assert accepted > 300
    with pytest.raises(TypeError, match="too large"):
        njit("void(" + "UniTuple(" * 5 + "f8" + ", 1000)" * 5 + ")")


def test_einsum_subscripts():
    seeds = ["ij,jk->ik", "...j,j...", "ii,ij->j", "i...,Ai->...A", "ij, ij ->", "ab,cd", "...,...->..."]
    a, b = np.arange(9).reshape(3, 3), np.arange(9).reshape(3, 3).T - 4
    answered = 0
    for text in dict.fromkeys(mutations(seeds, [*"ijkA,.>-", "...", "->"], 150)):
        compiled = njit(lambda text, a, b: np.einsum(text, a, b), cache=False)
        try:
            expected = np.einsum(text, a, b)
        except ValueError:
            with pytest.raises((TypingError, ValueError)):
                compiled(text, a, b)
                pytest.fail(f"{text!r} was accepted")
        else:
            answered += 1
            assert_same(compiled(text, a, b), expected)
    assert answered > 10


def test_damaged_images_and_cache_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYJIT_CACHE_DIR", str(tmp_path))
    rng = random.Random(0)

    def compute():
        return njit(lambda x: x + 1)(2)

    compute()
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    for _ in range(60 * ROUNDS):
        at = rng.randrange(rng.choice([50, len(whole)]))
        damaged = whole[:at] + rng.randbytes(rng.choice([0, 1, 8])) + whole[at + rng.choice([1, 8, 10**6]) :]
        if damaged != whole:
            file.write_bytes(damaged)
            with pytest.raises(anyjit.ImageError, match="cannot be loaded"):
                anyjit.load_image(file)
            assert compute() == 3 and file.read_bytes() == whole
