"""A report as terminal text, an HTML page, or a table and paragraph for a paper."""
