from .combination import Combination as Combination
from .compound import Compound as Compound
from .empirical import Empirical as Empirical
from .transformed import Transformed as Transformed
