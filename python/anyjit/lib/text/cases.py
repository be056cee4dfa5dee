"""The methods that test and change the characters of a string or of `bytes`."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.text.characters import WIDEST_CASE, passes, write_case
from anyjit.lib.text.codes import at, new, part

_SIGMA, _SMALL_SIGMA, _FINAL_SIGMA = map(ord, "Σσς")


def _all_pass(test):
    def method(text, /):
        codes = p.codes(text)
        for position in range(len(codes)):
            if not passes(test, at(codes, position)):
                return False
        return len(codes) > 0 or test == "isprintable"

    return method


isalnum, isalpha, isdecimal, isdigit = map(_all_pass, ("isalnum", "isalpha", "isdecimal", "isdigit"))
isnumeric, isprintable, isspace = map(_all_pass, ("isnumeric", "isprintable", "isspace"))


def isascii(text, /):
    codes = p.codes(text)
    for position in range(len(codes)):
        if at(codes, position) >= 128:
            return False
    return True


def isidentifier(text, /):
    codes = p.codes(text)
    for position in range(1, len(codes)):
        if not passes("continues_name", at(codes, position)):
            return False
    return len(codes) > 0 and passes("isidentifier", at(codes, 0))


def _has_only(test):
    def method(text, /):
        codes, is_cased = p.codes(text), False
        for position in range(len(codes)):
            if passes("iscased", at(codes, position)):
                if not passes(test, at(codes, position)):
                    return False
                is_cased = True
        return is_cased

    return method


islower, isupper = _has_only("islower"), _has_only("isupper")


def istitle(text, /):
    codes, is_cased, follows_cased = p.codes(text), False, False
    for position in range(len(codes)):
        code = at(codes, position)
        has_case = passes("iscased", code)
        if has_case and passes("istitle", code) == follows_cased:
            return False
        is_cased, follows_cased = is_cased | has_case, has_case
    return is_cased


def _next_is_cased(codes, position, step):
    position += step
    while 0 <= position < len(codes) and passes("isignored", at(codes, position)):
        position += step
    return 0 <= position < len(codes) and passes("iscased", at(codes, position))


def _write_lower(codes, position, target, end):
    code = at(codes, position)
    if code.dtype == np.uint8 or code != _SIGMA:
        return write_case("lower", code, target, end)
    is_final = _next_is_cased(codes, position, -1) and not _next_is_cased(codes, position, 1)
    p.write(target, (end,), _FINAL_SIGMA if is_final else _SMALL_SIGMA)
    return end + 1


def _changing(write):
    """The method that has `write(codes, position, target, end)` append each character's case."""

    def method(text, /):
        codes = p.codes(text)
        made, end = new(len(codes) * (1 if isascii(text) else WIDEST_CASE), codes), 0
        for position in range(len(codes)):
            end = write(codes, position, made, end)
        return part(made, 0, end)

    return method


def _write_title_if(is_first, codes, position, target, end):
    if is_first:
        return write_case("title", at(codes, position), target, end)
    return _write_lower(codes, position, target, end)


lower = _changing(_write_lower)


@_changing
def upper(codes, position, target, end):
    return write_case("upper", at(codes, position), target, end)


@_changing
def casefold(codes, position, target, end):
    return write_case("casefold", at(codes, position), target, end)


@_changing
def capitalize(codes, position, target, end):
    return _write_title_if(position == 0, codes, position, target, end)


@_changing
def title(codes, position, target, end):
    is_first = position == 0 or not passes("iscased", at(codes, position - 1))
    return _write_title_if(is_first, codes, position, target, end)


@_changing
def swapcase(codes, position, target, end):
    code = at(codes, position)
    if passes("isupper", code):
        return _write_lower(codes, position, target, end)
    if passes("islower", code):
        return write_case("upper", code, target, end)
    p.write(target, (end,), code)
    return end + 1
