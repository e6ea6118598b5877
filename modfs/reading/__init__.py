"""Reading through the block cache: requests, read-ahead, and the files that users get."""
