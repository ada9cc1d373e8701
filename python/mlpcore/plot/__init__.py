"""Pictures of training and of trained models. Each function takes and returns Matplotlib axes."""

from mlpcore._base.extras import needs_extra

with needs_extra("plot"):
    from mlpcore.plot._boundary import decision_boundary
    from mlpcore.plot._curves import compare, history
    from mlpcore.plot._line_search import line_search

__all__ = ["compare", "decision_boundary", "history", "line_search"]
