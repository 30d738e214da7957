"""One adapter per provider protocol. Adapters build requests and parse responses, and perform no I/O."""
