"""Message bytes and files into batches of records."""
