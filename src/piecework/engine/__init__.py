"""Recipe to tables to native stages."""
