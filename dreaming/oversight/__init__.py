"""What a person does about dreams: check, explain, list, review and undo. No pass imports this."""
