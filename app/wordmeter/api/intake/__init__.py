"""From a request's body to a batch of series."""
