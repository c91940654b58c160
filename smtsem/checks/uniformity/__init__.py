"""Whether a value is dynamically uniform."""
