# FORWARD
from onward.model.times import time_in
from onward.redact import safe_line
from onward.system import programs

ProgramError, locate, ask = programs.ProgramError, programs.locate, programs.ask_json
plain, moment = safe_line, time_in
