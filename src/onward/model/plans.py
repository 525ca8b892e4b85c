from onward.model.state import (  # FORWARD
    goals_on as goals_on,
)
