"""Arrays whose elements the IR has no type for: `float16`, times, text, the other byte order, masks.

Each is a record around plain arrays, so it fuses, threads and offloads as those do. The compiler sends every
operator and every call of NumPy's that meets one to `dispatch.py`. A function with no rule there is refused.
"""
