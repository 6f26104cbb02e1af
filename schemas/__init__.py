"""What the data is: entities, batches, and how a payload becomes Arrow."""
