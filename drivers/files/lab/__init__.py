"""The laboratory's results, the names and times of samples, and which scans they belong to."""
