"""People, their passwords and tokens, and what each may reach."""
