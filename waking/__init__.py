"""During a session: working state, reminders, and folding a long history."""
