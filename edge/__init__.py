"""The ground-station daemon and the `cropscout` command."""
