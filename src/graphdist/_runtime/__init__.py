"""What any part may need: extras, machine limits, progress, files, arrays, checks and errors."""
