"""Where scans come from. Each source sits behind the interface in `source.py`, and `registry.py` opens it."""
