"""Reads attachments, each in a child process, because a thread that is stuck in a parser cannot be stopped.

A child is limited in time and memory and inherits no secrets. It is not a sandbox: it runs as the same user.
"""

import asyncio
import json
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

from agent.files.content import TOO_SLOW, Unread
from agent.files.kinds import kind_of
from agent.files.limits import CALL_SECONDS, CHILDREN, CHILDREN_PER_CALL, FILE_SECONDS
from agent.mail.charsets import clean
from agent.mail.message import Attachment

log = logging.getLogger(__name__)

_FAILED = "reading it failed"
_INHERITED = ("PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
# Each thread waits for one child. Unlike a semaphore of asyncio's, the pool serves any number of event loops.
_WAITERS = ThreadPoolExecutor(CHILDREN, thread_name_prefix="files")


@dataclass(frozen=True)
class FileText:
    name: str
    text: str = ""
    images: tuple[str, ...] = ()
    """`data:` URLs of a picture, or of a PDF's scanned pages."""
    problem: str = ""
    """Why the file is unread, as a clause for the mail's owner. Empty if it was read."""
    cut: bool = False
    """Whether the file goes on after what was read."""


async def read_files(files: Sequence[Attachment], *, images: bool = False) -> list[FileText]:
    """Returns a result for each file, in order. Pictures and scans are unread unless `images` is set."""
    deadline = asyncio.get_running_loop().time() + CALL_SECONDS
    turns = asyncio.Semaphore(CHILDREN_PER_CALL)
    return await asyncio.gather(*(_read(file, images, turns, deadline) for file in files))


async def _read(file: Attachment, images: bool, turns: asyncio.Semaphore, deadline: float) -> FileText:
    name, child = clean(file.name), _Child()
    try:
        kind = kind_of(name, file.content_type, file.content)
        if kind == "picture" and not images:
            raise Unread("it is a picture")
        request = json.dumps({"kind": kind, "name": name, "charset": _charset(file), "images": images})
        async with asyncio.timeout_at(deadline), turns:
            output = await asyncio.wrap_future(_WAITERS.submit(child.run, request, file.content))
        answer = json.loads(output)
    except Unread as unread:
        return FileText(name, problem=str(unread))
    except TimeoutError:
        return FileText(name, problem="there was no time left to read it")
    except (OSError, ValueError) as error:
        log.warning("A file's reader did not start, or gave no answer: %s", type(error).__name__)
        return FileText(name, problem=_FAILED)
    finally:
        child.stop()
    return FileText(name, **{**answer, "images": tuple(answer.get("images", ()))})


def _charset(file: Attachment) -> str:
    header = Message()
    header["Content-Type"] = clean(file.content_type)
    return header.get_content_charset("")


class _Child:
    """One run of `agent.files.child`. Another thread may stop it at any time, even before it has started."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stopped = False
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, request: str, data: bytes) -> bytes:
        with self._lock:
            if self._stopped:
                raise Unread(_FAILED)
            process = self._process = _start()
        with process:
            try:
                output, _ = process.communicate(request.encode() + b"\n" + data, FILE_SECONDS)
            except subprocess.TimeoutExpired:
                raise Unread(TOO_SLOW) from None
            finally:
                process.kill()
        if process.returncode == -signal.SIGXCPU:
            raise Unread(TOO_SLOW)
        if process.returncode:
            if not self._stopped:
                log.warning("A file's reader ended with status %s", process.returncode)
            # Native code that runs out of memory ends by a signal, just as it does on a damaged file.
            raise Unread("it is damaged, or takes too much memory to read" if process.returncode < 0 else _FAILED)
        return output

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._process:
                self._process.kill()


def _start() -> subprocess.Popen[bytes]:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    # The child must find this very copy of the package, wherever the working directory is.
    folders = [str(Path(__file__).parents[2]), *(folder for folder in sys.path if Path(folder).is_absolute())]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "agent.files.child"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # A parser's warnings can quote the file.
        env={**environment, "PYTHONPATH": os.pathsep.join(folders)},
    )
