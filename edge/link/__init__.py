"""MAVLink: the connection, and the protocols spoken over it."""
