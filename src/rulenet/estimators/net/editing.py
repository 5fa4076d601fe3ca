Edits = edited = None
