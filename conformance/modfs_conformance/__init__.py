"""The conformance suite that every modfs plugin must pass."""
