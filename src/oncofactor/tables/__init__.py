"""What a user's table means, whether it was read from a file or built in Python."""
