"""The docstring of both estimators."""

DOC = """A multilayer perceptron for {targets}.

    With none of the parameters from `hidden_layer_sizes` to `standardize` set, this is the default
    model: a tuned average of several networks. Setting any of them gives one plain network, and
    those left at None then take the defaults below.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default 100
        The units of each hidden layer.
    activation : str or sequence of str, default "relu"
        A regression whose solver is left to "auto" takes "tanh" or "silu", and "lm" takes "tanh".
        Any of `Network`'s, and "logistic" for "sigmoid". A sequence has one for each hidden layer.
    solver : str or a direction, default "auto"
        "adam", "sgd", "lbfgs", "lm", "cg", "rprop", "steepest" or "momentum". "auto" picks by the
        problem's size and loss, and may hold rows out to know when to stop. If one of
        scikit-learn's training parameters is set, the default is "adam".
    alpha : float or "auto", default 1e-4
        The L2 penalty, on scikit-learn's scale. "auto" is Bayesian regularisation, for "lm".
    batch_size : int or "auto", default "auto"
        Rows for each step of "adam" or "sgd". "auto" is 200, or all if there are fewer.
    learning_rate : "constant", "invscaling" or "adaptive", default "constant"
        For "sgd". "invscaling" divides the rate by (rows seen + 1) ** power_t after each epoch.
        "adaptive" divides it by 5 whenever `n_iter_no_change` would stop the training.
    learning_rate_init : float, default 1e-3
        The first rate. For a stream that `partial_fit` standardises, Adam's default is 3e-3.
    power_t : float, default 0.5
        The exponent of "invscaling".
    shuffle : bool, default True
        Whether each epoch takes the rows in a new order.
    tol : float, default 1e-4
        The least fall of the loss that counts as progress. With a full-batch solver it bounds the
        gradient's Euclidean norm instead, and its default is 1e-8 for all but "lbfgs".
    momentum : float, default 0.9
        The share of the last update that "sgd" or "momentum" adds to the next.
    nesterovs_momentum : bool, default True for "sgd"
        Whether that momentum is Nesterov's.
    early_stopping : bool, default False
        Hold rows out, stop when their loss no longer falls, and keep the best weights. Unlike
        scikit-learn's, it works with every solver and watches the loss, not the score.
    validation_fraction : float, default 0.1
        The share of the rows to hold out.
    beta_1, beta_2 : float, default 0.9 and 0.999
        The decay of Adam's averages of the gradient and of its square.
    epsilon : float, default 1e-8
        Added to Adam's denominator.
    n_iter_no_change : int, default 10
        Epochs without progress to wait before stopping. Full-batch solvers but "lm" wait 50.
    max_fun : int, optional
        The most evaluations of the loss by a full-batch solver. Unlike scikit-learn's, it sets no
        limit unless it is given.
    step : Fixed, Adaptive, Parabolic or Wolfe, optional
        The step rule; by default, the solver's own.
    stop : Stop, optional
        The engine's stopping criteria, in place of `tol` and `n_iter_no_change`.
    restarts : int, default 0
        Further runs from random weights, of which the best is kept.
    precision : "float64", "float32" or "bfloat16", optional
        By default, float32 for float32 X and otherwise float64. "bfloat16" trains a float32 network
        with `train`'s faster, rougher products; predictions are at full precision.
    standardize : bool, default True
        Whether to standardise the inputs and a regression's targets.
    loss : str, Huber or Quantile, default "cross_entropy" for classes and otherwise "squared"
        Any that `train` has built in, or scikit-learn's name for it.
    class_weight : dict or "balanced", optional
        For the classifier: a factor on each class's rows. "balanced" makes all classes weigh alike.
    effort : int, default 1
        For the default model: about how many times the usual work to spend, on more networks with
        varied settings, of which held-out rows pick a blend.
    max_iter : int, optional
        Epochs or iterations. Running out of them gives a ConvergenceWarning.
    max_time : float, optional
        Seconds for the whole fit.
    random_state : int or RandomState, optional
        The seed of the weights, the order of the rows and the held-out rows.
    warm_start : bool, default False
        Whether `fit` goes on from the last fit. It gives a plain network.
    n_jobs : int, optional
        Threads; by default, all that this process may use. The result does not depend on it.
    verbose : bool, default False
        Show a progress bar.
    checkpoint : path, optional
        Save there during `fit`, and carry on from there if the file exists.

    Attributes
    ----------
    networks_ : tuple of Network
        They work on encoded inputs and standardised targets.
    default_model_ : bool
        Whether they are the default model's. Its curves and counts are those of the first.
    families_ : dict
        The default model's share of each family of networks.
    feature_importances_ : array of shape (columns,)
        For the default model: each column's share of the error that shuffling held-out rows adds.
    coefs_, intercepts_ : lists of arrays
        A plain network's weights and biases, in the units of the data.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : array of str
        Their names, if they had any.
    n_layers_, n_outputs_ : int
        The number of layers, counting the inputs as one, and the last one's units.
    out_activation_ : str
        The last layer's activation.
    loss_curve_, validation_loss_curve_ : list of float
        The loss after each iteration. The second is None without validation rows.
    loss_, best_loss_ : float
        The last and the lowest of `loss_curve_`. The second is None with validation rows.
    validation_scores_, best_validation_score_ : list of float and float, or None
        Accuracy or R² on the validation rows, after each iteration and for the weights kept.
    n_iter_, t_ : int
        The iterations of the last call, and the rows seen in all calls.
    stop_reason_, stop_message_ : str
        Why training ended, as a word and as a sentence.
    solver_ : str
        The solver that ran, or "default" for the default model.
    alpha_ : float
        A plain network's penalty, which "auto" may have chosen.
    {attributes}

    Examples
    --------
    {example}
    """
