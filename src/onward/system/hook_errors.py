"""Recording a hook's fault. Apart from the hook log, so that a hook without one need not load redaction."""

import os
import time

from onward.model.text import one_line
from onward.redact import safe_line
from onward.system import files
from onward.system.hook_log import HookError
from onward.system.user_dirs import data_path


def record_error(host: str, error: BaseException) -> HookError:
    """Keep a fault, in place of the one before it."""
    fault = HookError(
        time=time.time(),
        host=one_line(host),
        message=safe_line(f"{type(error).__name__}: {error}", 300),
        trace=_trace(error),
    )
    if os.path.isdir(data_path("hooks")):
        files.write_cache(data_path("hooks", "last-error"), fault)
    return fault


def _trace(error: BaseException) -> str:
    """A line for each call. `traceback` would also quote the source, but every start would pay to load it."""
    lines = []
    step = error.__traceback__
    while step:
        code = step.tb_frame.f_code
        lines.append(f'  File "{code.co_filename}", line {step.tb_lineno}, in {code.co_name}\n')
        step = step.tb_next
    return "".join(lines)
