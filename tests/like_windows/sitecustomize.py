"""With this folder on PYTHONPATH, elucut's own modules meet what they would on Windows. Its libraries do not."""

import builtins
import mimetypes
import os
import sys
import warnings

OURS = ("config", "drivers", "models", "monitor")
UNIX_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "syslog", "termios", "tty"}


class WindowsSys:
    platform = "win32"

    def __getattr__(self, name):
        return getattr(sys, name)


def windows_import(name, globals=None, locals=None, fromlist=(), level=0, real=builtins.__import__):
    if globals and globals.get("__name__", "").partition(".")[0] in OURS:
        if name in UNIX_MODULES:
            raise ModuleNotFoundError(f"No module named {name!r}")
        if name == "sys":
            return WindowsSys()
    return real(name, globals, locals, fromlist, level)


builtins.__import__ = windows_import
os.getlogin = lambda: "chemist"  # Linux knows it only on a terminal
mimetypes.add_type("text/plain", ".js")  # as some installers leave it in the registry
warnings.filterwarnings("ignore", category=EncodingWarning)
warnings.filterwarnings("error", category=EncodingWarning, module="|".join(rf"{name}\." for name in OURS))
