"""remove.bg's API, for clients that change only their base URL."""

PREFIX = "/v1.0"
