"""Between sessions: replay the transcripts to check, merge, mend and learn."""
