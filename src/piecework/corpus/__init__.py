"""From users' files to documents, and from documents to token files."""
