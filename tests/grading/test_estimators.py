from importlib import import_module

import pytest
from sklearn.utils.estimator_checks import check_estimator

from caselight.grading.registry import GRADERS


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("grader", dict.fromkeys(GRADERS.values()))
def test_every_grader_is_an_estimator_that_passes_the_checks_of_scikit_learn(grader):
    name = grader.__name__
    estimator = getattr(import_module(f"caselight.grading.{name.lower()}"), f"{name}Grader")()
    assert isinstance(estimator, grader)
    check_estimator(estimator)
