from .classic import gibbs as gibbs, metropolis as metropolis
from .comparison import compare as compare
from .deciding.decisions import Decision as Decision, decide as decide
from .evidence import (
    BayesFactor as BayesFactor,
    Evidence as Evidence,
    bayes_factor as bayes_factor,
    model_average as model_average,
)
from .fitting import fit as fit, plan as plan
from .many import Fits as Fits, fit_each as fit_each
from .posterior import Posterior as Posterior
from .predicting.prediction import Prediction as Prediction
from .predicting.simulation import Simulation as Simulation, simulate as simulate
from .quantity import Quantity as Quantity, prob as prob
from .saving import load as load
