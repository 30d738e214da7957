"""Model resolution, provider requests and response streams."""
