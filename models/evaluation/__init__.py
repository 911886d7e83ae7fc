"""Models and cuts judged on recorded batches."""
