from onward.model.handoff import ID_PATTERN as ID_PATTERN  # FORWARD
from onward.model.handoff import MAX_ORDER as MAX_ORDER
from onward.model.handoff import DamagedHandoff as DamagedHandoff
from onward.model.handoff import TooNewHandoff as TooNewHandoff
from onward.model.handoff import decode as decode
from onward.model.handoff import encode as encode
