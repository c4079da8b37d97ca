"""The queue, readers' answers, verdicts, and the label that follows from them."""
