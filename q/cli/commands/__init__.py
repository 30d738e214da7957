"""One module per command. A handler takes the parsed arguments and the services, and may return an exit status."""
