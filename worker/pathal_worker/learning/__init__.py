"""Training and selection. Arrays and a seed go in, and a result comes out."""
