"""The strategies that choose a session's questions."""
