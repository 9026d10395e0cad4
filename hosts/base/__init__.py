"""The Host class that each host extends, and the types that it deals in."""
