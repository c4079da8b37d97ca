"""Verdicts on flagged and disputed labels, and the evidence behind them."""
