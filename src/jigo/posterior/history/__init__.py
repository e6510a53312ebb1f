"""What a posterior keeps of its data, and how more is added: from a table, a file or a lazy query."""

from jigo.posterior.history.adding import condensed
from jigo.posterior.history.rebuilding import bind_record, record_of
from jigo.posterior.history.record import Batch, Record, Statistics
