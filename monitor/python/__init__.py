"""The face that `import elucut` shows. Like the command line, it only hands arguments to `monitor.api`."""
