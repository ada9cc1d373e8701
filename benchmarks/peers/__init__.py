"""The same work in other libraries, each written to be as fast as that library allows.

A trainer's `run(n)` takes n steps from the network's weights and returns the new (weights, biases).
"""
