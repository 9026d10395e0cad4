"""Model calls: where they may go, what they may spend, and the loop that makes them."""
