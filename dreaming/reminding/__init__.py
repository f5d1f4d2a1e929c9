"""What the reminders pass reads from a session's working state: leads to lessons, and what each reminder did."""
