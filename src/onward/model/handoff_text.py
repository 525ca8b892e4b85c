from onward.model.wording import (  # FORWARD
    describe as describe,
)
