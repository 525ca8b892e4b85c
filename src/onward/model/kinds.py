from onward.model.handoff import KINDS as KINDS  # FORWARD
from onward.model.handoff import TASK_STATUSES as TASK_STATUSES
