from .evaluate.evaluation import Evaluation as Evaluation
from .evaluate.evaluation import evaluate_library as evaluate_library
from .evaluate.groups import columns_of_few_values as columns_of_few_values
from .reproduce.captioning import reproduce_captioning as reproduce_captioning
from .reproduce.grading import reproduce_grading as reproduce_grading
from .reproduce.study import StudyOptions as StudyOptions
