"""The trainer of one network, as the estimator's parameters describe it."""
