"""`--schema`: parses a schema, and validates the model's answer against it."""
