"""What the service tells the world. Each output sits behind the interface in `output.py`."""
