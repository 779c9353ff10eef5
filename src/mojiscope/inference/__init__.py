"""Running a trained model, and saving and loading it."""
