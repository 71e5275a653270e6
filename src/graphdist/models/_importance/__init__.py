"""How `importances` shares out the variance of the predictions."""
