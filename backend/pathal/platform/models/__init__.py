"""The platform's tables. Foreign keys need them all."""

from pathal.platform.models import accounts, audit_log, jobs, messages, projects

__all__ = ["accounts", "audit_log", "jobs", "messages", "projects"]
