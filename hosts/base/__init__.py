"""The `Host` base class, and the types that its methods take and return."""
