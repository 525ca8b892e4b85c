from onward.model.branches import Rename as Rename  # FORWARD
from onward.model.branches import with_renames as with_renames
