"""What `jit` does with a function that cannot be compiled whole.

It makes a Python function of the same source, in which each run of statements that may compile is first
offered to a *fragment*: a compiled function that takes the run's variables and gives back those that it has
assigned. A fragment is dispatched on the types that it really gets. If it is refused, the statements run in
Python, and the runs inside them are offered in turn.

    total = 0                     result = fragment(rows)
    for row in rows:       ─▶     if result is None: <the two statements, in Python>
        total += row @ row        else: total = result[1]
    plot(total)                   plot(total)

Start with `_split.py`.
"""
