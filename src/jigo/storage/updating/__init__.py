"""What a posterior keeps of its data, and how more is added: from a table, a file or a lazy query."""

from jigo.posterior.record import Batch, Record, Statistics
from jigo.storage.updating.adding import condensed
from jigo.storage.updating.rebuilding import bind_record, record_of
