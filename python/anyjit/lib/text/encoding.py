"""From strings to `bytes` and back, in UTF-8, ASCII and Latin-1."""

import codecs

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.python.containers import new_list
from anyjit.lib.table import at_compile_time, override
from anyjit.lib.text.building import POINT
from anyjit.lib.text.codes import at, fill, part

BYTE = np.dtype(np.uint8)
_LIMITS = {"ascii": 128, "iso8859-1": 256}


@at_compile_time
def _standard_name(encoding):
    return codecs.lookup(encoding).name


def _known_name(encoding, errors):
    if not p.is_literal(encoding) or not p.is_literal(errors) or errors != "strict":
        p.refuse(
            'an encoding must be a constant, and its errors "strict"', "convert the text outside the function"
        )
    name = _standard_name(encoding)
    if name != "utf-8" and name not in _LIMITS:
        p.refuse(f"the encoding {name} is not supported in compiled code", "use UTF-8, ASCII or Latin-1")
    return name


def _fail_to_encode(name, text, position, is_bad):
    """Python reports the whole run of characters that cannot be encoded."""
    codes, end = p.codes(text), position + 1
    while end < len(codes) and is_bad(at(codes, end)):
        end += 1
    reason = "surrogates not allowed" if name == "utf-8" else f"ordinal not in range({_LIMITS[name]})"
    raise UnicodeEncodeError("latin-1" if name == "iso8859-1" else name, text, position, end, reason)


def encode(text, /, encoding="utf-8", errors="strict"):
    name, codes = _known_name(encoding, errors), p.codes(text)

    def is_bad(code):
        return (code >= 0xD800) & (code < 0xE000) if name == "utf-8" else code >= _LIMITS[name]

    def length_of(code):
        return 1 + int(code >= 0x80) + int(code >= 0x800) + int(code >= 0x10000) if name == "utf-8" else 1

    count = 0
    for position in range(len(codes)):
        if is_bad(at(codes, position)):
            _fail_to_encode(name, text, position, is_bad)
        count += length_of(at(codes, position))
    made, end = p.alloc((count,), BYTE), 0
    for position in range(len(codes)):
        code = int(at(codes, position))
        length = length_of(code)
        p.write(made, (end,), code if length == 1 else (0xF00 >> length | code >> 6 * (length - 1)) & 0xFF)
        for later in range(1, length):
            p.write(made, (end + later,), 0x80 | code >> 6 * (length - 1 - later) & 0x3F)
        end += length
    return p.from_codes(made)


def _next_of_utf8(data, start):
    """The code point at a position, and the position after it."""
    codes = p.codes(data)
    first = int(at(codes, start))
    if not 0xC2 <= first <= 0xF4:
        raise UnicodeDecodeError("utf-8", data, start, start + 1, "invalid start byte")
    length = 2 + int(first >= 0xE0) + int(first >= 0xF0)
    # The second byte's range rules out needless bytes, surrogates, and what is past the last plane.
    low = 0xA0 if first == 0xE0 else 0x90 if first == 0xF0 else 0x80
    high = 0x9F if first == 0xED else 0x8F if first == 0xF4 else 0xBF
    code = first & 0x7F >> length
    for position in range(start + 1, start + length):
        if position == len(codes):
            raise UnicodeDecodeError("utf-8", data, start, position, "unexpected end of data")
        if not low <= at(codes, position) <= high:
            raise UnicodeDecodeError("utf-8", data, start, position, "invalid continuation byte")
        code, low, high = code << 6 | int(at(codes, position)) & 0x3F, 0x80, 0xBF
    return code, start + length


def decode(data, /, encoding="utf-8", errors="strict"):
    name, codes = _known_name(encoding, errors), p.codes(data)
    made = p.alloc((len(codes),), POINT)
    position = end = 0
    while position < len(codes):
        code, after = int(at(codes, position)), position + 1
        if code >= 128 and name == "ascii":
            raise UnicodeDecodeError("ascii", data, position, after, "ordinal not in range(128)")
        if code >= 128 and name == "utf-8":
            code, after = _next_of_utf8(data, position)
        p.write(made, (end,), code)
        position, end = after, end + 1
    return part(made, 0, end)


@override(bytes)
def make_bytes(source=b"", encoding=None, errors="strict"):
    if isinstance(source, bytes):
        return source
    if isinstance(source, str):
        if encoding is None:
            raise TypeError("string argument without an encoding")
        return encode(source, encoding, errors)
    if isinstance(source, np.ndarray):
        if source.ndim == 0:
            p.refuse("bytes() does not take an array with no axes", "use its tobytes()")
        return to_bytes(source)
    if isinstance(source, (int, np.integer)):
        if source < 0:
            raise ValueError("negative count")
        zeros = p.alloc((p.index(source),), BYTE)
        fill(zeros, 0, len(zeros), 0)
        return p.from_codes(zeros)
    items = new_list(source)
    made = p.alloc((len(items),), BYTE)
    for position, item in enumerate(items):
        if not 0 <= p.index(item) < 256:
            raise ValueError("bytes must be in range(0, 256)")
        p.write(made, (position,), item)
    return p.from_codes(made)


@override(np.ndarray.tobytes)
def to_bytes(array, /):
    flat = np.asarray(array).flatten()
    return p.from_codes(p.restride(flat, 0, (flat.size * flat.itemsize,), None, BYTE))


@override(np.frombuffer)
def from_buffer(buffer, dtype=float, count=-1, offset=0):
    if not isinstance(buffer, bytes):
        p.refuse("np.frombuffer takes only bytes in compiled code", "use the array's view()")
    codes, dtype = p.codes(buffer), p.as_dtype(dtype)
    if not 0 <= offset <= len(codes):
        raise ValueError(f"offset must be non-negative and no greater than buffer length ({len(codes)})")
    room = len(codes) - offset
    if count < 0 and room % dtype.itemsize:
        raise ValueError("buffer size must be a multiple of element size")
    if count > room // dtype.itemsize:
        raise ValueError("buffer is smaller than requested size")
    chosen = codes[offset : offset + (room if count < 0 else count * dtype.itemsize)]
    # A slice of bytes may begin anywhere, and only a copy is sure to be aligned.
    return chosen.view(dtype) if dtype.itemsize == 1 else p.read_only(chosen.copy().view(dtype))
