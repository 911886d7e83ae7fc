"""From a file to rows of cells, numbers and headers, and back to CSV."""
