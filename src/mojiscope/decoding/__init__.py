"""Search algorithms that turn scores into sequences and dependency trees."""
