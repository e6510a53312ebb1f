from .comparing import bayes_factor as bayes_factor, compare as compare, model_average as model_average
from .fitting import fit as fit, plan as plan
from .many import Fits as Fits, fit_each as fit_each
from .posterior import Posterior as Posterior
from .user_functions import gibbs as gibbs, metropolis as metropolis
