"""Label schemes, statistics, encoder presets, settings and errors. It imports no other part."""
