"""What each command does. These functions print nothing: they return results, and notes for the user."""
