"""How much of a slide each class takes up, by the model's map."""
