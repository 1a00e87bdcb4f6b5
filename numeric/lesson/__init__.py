"""What is commonly said about the normal equation, each claim put to a test as it is read."""
