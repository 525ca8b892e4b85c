from onward.model.reports import Attempt as Attempt  # FORWARD
from onward.model.reports import SourceHealth as SourceHealth
