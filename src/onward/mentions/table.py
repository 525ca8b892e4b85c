from onward.mentions.items import Mention as Mention  # FORWARD
from onward.mentions.items import Mentions as Mentions
from onward.mentions.items import has_changed as has_changed
