"""The worker: it takes jobs from a queue, and runs each in a child process under a lease."""
