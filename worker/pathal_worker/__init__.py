"""The compute side of pathal: patches, features, learning, and the jobs that run them."""
