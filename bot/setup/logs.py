"""Logs as one JSON object a line, with no mail text and no secrets.

Our own messages hold ids only. An error's text, or a library's message, may quote anything: so an error is logged as
its type and place, and a library's line as its place.
"""

import json
import logging
import traceback
from datetime import UTC, datetime
from pathlib import PurePath

_OURS = ("bot", "agent", "store")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.partition(".")[0] in _OURS
        line: dict[str, object] = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if ours else f"in {record.funcName}, line {record.lineno}",
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["errors"] = [_without_its_text(each) for each in _chain(error)]
        return json.dumps(line)


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _OURS:
        logging.getLogger(name).setLevel(level.upper())


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while len(chain) < 5 and (cause := chain[-1].__cause__):
        chain.append(cause)
    return chain


def _without_its_text(error: BaseException) -> dict[str, object]:
    frames = traceback.extract_tb(error.__traceback__)[-12:]
    places = [f"{'/'.join(PurePath(frame.filename).parts[-3:])}:{frame.lineno} {frame.name}" for frame in frames]
    codes = [getattr(error, name, None) for name in ("code", "sqlstate", "status_code", "errno")]
    code = next((str(each)[:60] for each in codes if isinstance(each, str | int)), None)
    return {"type": type(error).__name__, **({"code": code} if code else {}), "stack": places}
