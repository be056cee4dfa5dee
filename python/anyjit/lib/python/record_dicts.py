"""The dicts with constant keys whose values have no common type. The compiler keeps a field for each key."""

from anyjit.lib import primitives as p


def keys_of(record):
    """A tuple if each is sure to be there, and else a list."""
    names = p.field_names(record)
    if all([p.is_constant(p.field_tag(record, name)) for name in names]):  # noqa: C419
        return names
    tagged = p.new_container("list")
    for at, name in enumerate(names):
        if p.field_tag(record, name) != 0:
            tagged.append((p.field_tag(record, name), at, name))
    tagged.sort()
    keys = p.new_container("list")
    for _, _, name in tagged:
        keys.append(name)
    return keys


def item_of(record, key):
    for name in p.field_names(record):
        if name == key and p.field_tag(record, name) != 0:
            return p.read_field(record, name)
    raise KeyError(key)
