"""`sca run`: conversations with an agent, and the names that continue them."""
