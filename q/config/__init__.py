"""User configuration: the schema, config.json, API keys, roles and known secrets."""
