"""The plugins that ship with modfs. They register exactly as anyone else's would."""
