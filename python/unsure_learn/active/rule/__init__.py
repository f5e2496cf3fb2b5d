"""The one rule for what to ask next, behind both `next_batch` and Coach."""
