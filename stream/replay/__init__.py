"""From the archive back to the bus: flat out to load a warehouse, or paced to be watched."""
