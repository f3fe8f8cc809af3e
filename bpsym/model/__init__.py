"""From a file or Python arguments to a validated `Model`."""
