"""The database, jobs, accounts, who belongs to a project, the audit log and backups."""
