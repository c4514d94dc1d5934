"""credo's speed as a ratio to a peer's, both timed in one run."""
