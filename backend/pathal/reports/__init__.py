"""What is worked out from a study to be read: figures, tables, the report and exports."""
