"""The one exception type."""

import inspect
import os

# A line in these is of no use to someone who calls from Python.
_OWN_FOLDERS = ("jit/library/", "jit/tools/")


class Error(Exception):
    """A mistake in a kernel or a call. It prints as "file:line: code: message".

    `code` is the mistake's stable name. `file` and `line` are the statement at fault: in the
    kernel file if the mistake is there, and otherwise the Python that made the call.
    """

    def __init__(self, code: str, message: str, file: str = "", line: int = 0) -> None:
        if not file:
            file, line = _caller()
        super().__init__(code, message, file, line)
        self.code = code
        self.message = message
        self.file = file
        self.line = line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.code}: {self.message}"


Error.__module__ = "tilewright"


def _caller() -> tuple[str, int]:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == "tilewright":
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno) if frame else ("<python>", 0)


def from_core(code: str, message: bytes, file: bytes, line: int) -> Error:
    """The Python form of an error that C++ threw."""
    path = os.fsdecode(file)
    if code != "internal-error" and any(folder in path for folder in _OWN_FOLDERS):
        path = ""
    return Error(code, message.decode(errors="replace"), path, line)
