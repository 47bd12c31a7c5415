"""The sanitizer and scorer contracts."""
