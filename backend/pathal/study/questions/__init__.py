"""What a project asks, and what an answer means."""
