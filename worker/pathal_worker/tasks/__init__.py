"""Job bodies: load from the database, call the pure code, and store the result."""
