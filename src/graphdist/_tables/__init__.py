"""What a table, a column name and a cell are. Nothing here knows a `Domain`."""
