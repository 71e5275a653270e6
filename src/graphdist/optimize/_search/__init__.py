"""Choose the next points: models of the outputs, what a point promises, and the hunt for it."""
