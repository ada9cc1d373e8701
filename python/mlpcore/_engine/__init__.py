"""What runs a training: the method, the examples, runs, restarts and checkpoints."""
