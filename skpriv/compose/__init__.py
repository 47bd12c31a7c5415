"""Models trained on a release, and the guarantee of a whole estimator."""
