"""What an operator needs: backups, health checks, metrics and logs."""
