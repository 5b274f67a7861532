"""piecework inside other libraries, and beside them."""
