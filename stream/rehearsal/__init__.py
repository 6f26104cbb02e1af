"""A local OpenF1 that behaves as the hosted one does, limits and faults included."""
