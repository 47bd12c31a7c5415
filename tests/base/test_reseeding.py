import numpy as np
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from skpriv import PrivBayes
from skpriv._utils.reseeding import reseeded


def test_every_seed_is_new_and_the_original_keeps_its_own():
    tree = DecisionTreeClassifier(random_state=0)
    pipeline = make_pipeline(PrivBayes(random_state=0), BaggingClassifier(tree))
    search = GridSearchCV(pipeline, {"privbayes": [PrivBayes(random_state=0)]})

    def seeds(model):
        found = [v for name, v in model.get_params().items() if name.endswith("random_state")]
        return [*found, model.param_grid["privbayes"][0].random_state]

    rng = np.random.default_rng(0)
    assert len({0, None, *seeds(reseeded(search, rng)), *seeds(reseeded(search, rng))}) == 10
    assert set(seeds(search)) == {0, None}


def test_a_frozen_step_is_left_alone():
    tree = DecisionTreeClassifier(random_state=0).fit([[0], [1]], [0, 1])
    reseeded(make_pipeline(FrozenEstimator(tree)), np.random.default_rng(0))
    assert tree.random_state == 0
