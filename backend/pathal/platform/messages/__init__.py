"""Email and webhooks. A message is a row first, which a server then sends by itself."""
