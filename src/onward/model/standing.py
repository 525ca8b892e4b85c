from onward.model.branches import GRACE as GRACE  # FORWARD
from onward.model.branches import BranchView as BranchView
from onward.model.branches import Ended as Ended
from onward.model.branches import Ending as Ending
from onward.model.branches import ends_with_branch as ends_with_branch
from onward.model.branches import reopened as reopened
from onward.model.branches import settle as settle

Standing = BranchView
