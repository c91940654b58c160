"""What constructs mean, once for every front end."""
