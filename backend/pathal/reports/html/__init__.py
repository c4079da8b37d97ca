"""The parts of a self-contained HTML report: a page, its tables and its figures."""
