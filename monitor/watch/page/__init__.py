"""The read-only page of all columns."""
