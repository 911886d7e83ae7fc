"""Principal components and hierarchical clusters of any table of objects by variables."""
