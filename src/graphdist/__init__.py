"""A true distance between points that do not share the same variables."""
