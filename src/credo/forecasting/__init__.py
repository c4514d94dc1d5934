"""How experiments that follow a protocol end. `plan` reports that, and `analyze` looks ahead."""
