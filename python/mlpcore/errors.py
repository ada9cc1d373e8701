"""The exceptions and warnings that are mlpcore's own."""


class DivergenceWarning(RuntimeWarning):
    """Training ended because the loss blew up."""


class UnknownCategoryWarning(UserWarning):
    """Most cells of a text column are categories that the model did not meet in training."""


class TooLargeError(MemoryError, ValueError):
    """A request is past a limit or would not fit in memory. Nothing was allocated for it."""


class FileFormatError(ValueError):
    """A model or checkpoint file is damaged, of another kind, or from a newer mlpcore."""
