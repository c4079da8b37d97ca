"""The queue, its leases, the readings, and the label that follows from them."""
