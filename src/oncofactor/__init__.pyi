from . import biomarkers as biomarkers
from . import discover as discover
from . import io as io
from . import modules as modules
from . import report as report
from . import signatures as signatures
from .errors import InputError as InputError
from .io.models import load_model as load_model
from .io.models import save_model as save_model
from .modules.estimator import JointNMF as JointNMF
from .modules.outcomes.estimator import JointNMFClassifier as JointNMFClassifier
from .modules.outcomes.estimator import JointNMFRegressor as JointNMFRegressor
from .runtime.runner import execution as execution
from .signatures.supervised.estimator import SupervisedNMF as SupervisedNMF

__version__: str
from .results import Result as Result
