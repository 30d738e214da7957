"""The HTTP client: connections, proxies, certificates, redirects, retries and the address guard."""
