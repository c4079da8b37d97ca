"""Ways to rank slides for reading. Each is one function: `rank(query: Query) -> Ranking`."""
