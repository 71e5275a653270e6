"""Model files: a zip archive of one JSON document and the raw bytes of its arrays."""
