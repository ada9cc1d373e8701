"""Each module has `run(report, options)`, which measures one topic."""
