"""Each turn's stage timings, for Prometheus and OpenTelemetry. Neither gets a word, or a user's name."""
