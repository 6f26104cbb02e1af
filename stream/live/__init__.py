"""The session as it stands: a pure fold over batches, a view of it, and the page that shows it."""
