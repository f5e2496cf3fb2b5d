"""A session's journal, on disk and in memory."""
