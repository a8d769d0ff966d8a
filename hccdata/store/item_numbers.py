"""Small numbers that stand for fingerprints, in a feature version that has many rows to each.

DuckDB joins on such numbers by looking them up in an array, in half the time of a hash join.
"""

ITEM = "_item"
"""The column of the values that holds them."""
NUMBERED_MEMBERS = "numbered_members"
"""A snapshot's `members`, with that column in place of the fingerprint."""
