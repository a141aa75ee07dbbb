"""The terms, values, errors and limits that every other layer uses."""
