"""The process that parses one file. It reads a line of JSON and then the file, and answers in JSON.

Each parser is imported only when it is needed, since importing takes longer than parsing most files.
"""

import json
import resource
import sys
from contextlib import suppress
from dataclasses import asdict
from typing import Any, assert_never

from agent.files.content import DAMAGED, NO_TEXT, TOO_HUNGRY, Content, Unread
from agent.files.kinds import Kind
from agent.files.limits import FILE_SECONDS, MAX_MEMORY


def main() -> None:
    # The limit on processor time ends a child whose parent has died. A core dump would put the mail on disk.
    limits = {resource.RLIMIT_AS: MAX_MEMORY, resource.RLIMIT_CPU: FILE_SECONDS, resource.RLIMIT_CORE: 0}
    for which, most in limits.items():
        with suppress(ValueError, OSError):  # macOS may refuse a limit on memory.
            resource.setrlimit(which, (most, resource.getrlimit(which)[1]))
    # openpyxl imports numpy if it can, which is slow, and reserves memory for a thread on every core.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    request = json.loads(sys.stdin.buffer.readline())
    sys.stdout.write(json.dumps(answer(sys.stdin.buffer.read(), **request)))


def answer(data: bytes, kind: Kind, name: str, charset: str, images: bool) -> dict[str, Any]:
    try:
        content = _parse(data, kind, name, charset, images)
    except Unread as unread:
        return {"problem": str(unread)}
    except MemoryError:
        return {"problem": TOO_HUNGRY}
    except ImportError:
        raise  # The installation is at fault, and the file is not.
    except Exception:  # The parsers raise errors of every type on a damaged file.
        return {"problem": DAMAGED}
    return asdict(content) if content.text or content.images else {"problem": NO_TEXT}


def _parse(data: bytes, kind: Kind, name: str, charset: str, images: bool) -> Content:
    match kind:
        case "pdf":
            from agent.files.pdf import read_pdf

            return read_pdf(data, images)
        case "office":
            from agent.files.office import read_office

            return read_office(data, name)
        case "picture":
            from agent.files.pictures import read_picture

            return read_picture(data)
        case "html" | "table" | "text":
            from agent.files.plain import read_plain

            return read_plain(data, kind, name, charset)
        case _:
            assert_never(kind)


if __name__ == "__main__":
    main()
