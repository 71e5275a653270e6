"""Learn a distance's weights and thetas, and a model's own parameter, by leave-one-out."""
