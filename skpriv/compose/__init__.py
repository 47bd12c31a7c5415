"""Models trained on a release, and the guarantee of a whole estimator."""

from skpriv._utils.exports import exports_of

__getattr__, __dir__, __all__ = exports_of(__name__)
