"""The rows that the Python package gives, in a form to compare."""


def tuples(rows):
    """In order, so that the order in which they were read does not count."""
    return sorted((tuple(row.values()) for row in rows.to_pylist()), key=repr)
