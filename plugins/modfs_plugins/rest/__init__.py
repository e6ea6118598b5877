"""What the plugins that speak HTTP share: one transport, and the reading of replies."""
