from onward.briefing.render import rule_lines as rule_lines  # FORWARD
from onward.briefing.render import rules_text as rules_text
