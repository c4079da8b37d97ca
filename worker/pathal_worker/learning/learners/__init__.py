"""What trains a round's model. Each learner works with every selector in `strategies`."""
