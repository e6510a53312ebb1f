from .deciding import Decision as Decision
from .fitting import fit as fit
from .posterior import Posterior as Posterior
from .predicting.prediction import Prediction as Prediction
from .quantity import Quantity as Quantity
