"""The `cropscout-train` command."""
