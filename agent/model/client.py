"""The chat model, and its failures in plain words."""

import json
import logging
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import openai
from langchain_core.exceptions import OutputParserException
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.outputs import LLMResult
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, PrivateAttr, SecretStr

from agent.model.masking import masked

log = logging.getLogger(__name__)

Shape = TypeVar("Shape", bound=BaseModel)

Role = Literal["triage", "draft", "chat", "summarise", "learn", "judge"]
Models = Callable[[Role], BaseChatModel]

ATTEMPTS = 3
# What the client raises for an answer that is not in the protocol's shape, or not in the schema's.
MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OutputParserException,
    openai.LengthFinishReasonError,
    openai.ContentFilterFinishReasonError,
)


class ModelFailed(Exception):
    """The model gave no usable answer, after retries. The message is for the mailbox's owner."""

    def __init__(self, message: str, *, outage: bool = False) -> None:
        super().__init__(message)
        self.outage = outage
        """Whether the model is down, as opposed to failing on this one request."""


class GuardedChat(ChatOpenAI):
    """A chat model that masks secrets, adds the operator's instructions, and can fall back to another model.

    This is not middleware, because triage, summaries and learning call the model with no agent around them.
    Streaming is off, so every way of calling it ends in `generate` or `agenerate`.
    """

    disable_streaming: bool | Literal["tool_calling"] = True
    masks: bool = True
    sees_images: bool = False
    house_rules: str = ""
    """The operator's extra instructions for this role."""
    fallback: ChatOpenAI | None = None

    _structured: dict[tuple[int, type], Any] = PrivateAttr(default_factory=dict)

    def with_structured_output(self, schema: Any = None, **options: Any) -> Any:
        """Caches the result, as building a JSON Schema is slow. Copies share the cache, so the key has `id(self)`."""
        if options or not isinstance(schema, type):
            return super().with_structured_output(schema, **options)
        if (key := (id(self), schema)) not in self._structured:
            self._structured[key] = super().with_structured_output(schema)
        return self._structured[key]

    def generate(self, messages: list[list[BaseMessage]], *args: Any, **kwargs: Any) -> LLMResult:
        return super().generate([*map(self._guarded, messages)], *args, **_without_max_length(kwargs))

    async def agenerate(self, messages: list[list[BaseMessage]], *args: Any, **kwargs: Any) -> LLMResult:
        try:
            return await super().agenerate([*map(self._guarded, messages)], *args, **_without_max_length(kwargs))
        except openai.APIError as error:
            if not self.fallback:
                raise
            log.warning("%s failed (%s), so %s is asked", self.model_name, failure_of(error), self.fallback.model_name)
            return await self.fallback.agenerate(messages, *args, **kwargs | {"run_id": None})

    def _guarded(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        if not self.sees_images:
            # A fallback may be asked with pictures that were meant for another model.
            messages = [m.model_copy(update={"content": m.text}) if _has_images(m) else m for m in messages]
        if self.masks:
            messages = masked(messages)
        if not self.house_rules:
            return messages
        # Merge into one system message, because the chat templates of some local models refuse a second.
        own = [messages[0].text] if messages and isinstance(messages[0], SystemMessage) else []
        return [SystemMessage("\n\n".join([*own, self.house_rules])), *messages[len(own) :]]


def _has_images(message: BaseMessage) -> bool:
    parts = message.content if isinstance(message.content, list) else []
    return any(isinstance(part, dict) and part.get("type") == "image_url" for part in parts)


def _without_max_length(options: dict[str, Any]) -> dict[str, Any]:
    """Strips `maxLength` from tool schemas: a large one makes llama-server drop its grammar. We check it ourselves."""

    def strip(schema: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in schema.items() if key != "maxLength" or not isinstance(value, int)}

    if not options.get("tools"):
        return options
    return options | {"tools": json.loads(json.dumps(options["tools"]), object_hook=strip)}


def chat_model(
    name: str, api_key: str | None, base_url: str | None, timeout: float, *, responses: bool | None = None, **more: Any
) -> GuardedChat:
    """The client itself retries time-outs, 429s and 5xx answers, honouring Retry-After."""
    # Compatible servers speak chat completions. OpenAI's own Responses API keeps requests unless told not to.
    responses = base_url is None if responses is None else responses
    return GuardedChat(
        model=name,
        api_key=SecretStr(api_key or "none"),
        base_url=base_url,
        timeout=timeout,
        max_retries=ATTEMPTS - 1,
        use_responses_api=responses,
        store=False if responses else None,
        **more,
    )


async def ask_for(shape: type[Shape], model: BaseChatModel, messages: list[BaseMessage]) -> Shape:
    """One structured answer. Raises `ModelFailed`."""
    structured = model.with_structured_output(shape)
    for attempt in range(ATTEMPTS):
        reminder = [HumanMessage("Answer with one JSON object in the required schema.")] if attempt else []
        try:
            answer = await structured.ainvoke([*messages, *reminder])
        except MALFORMED:
            continue
        except Exception as error:
            raise failure_of(error) from error
        if isinstance(answer, shape):
            return answer
    raise ModelFailed(UNUSABLE)


UNUSABLE = "The model's answers were not usable."
# The first match is used, so the order matters: a time-out is also a connection error.
_OUTAGES: dict[type[Exception] | tuple[type[Exception], ...], str] = {
    openai.APITimeoutError: "The model took too long to answer.",
    openai.APIConnectionError: "The model could not be reached.",
    openai.RateLimitError: "The model is over its rate limit or quota.",
    (openai.AuthenticationError, openai.PermissionDeniedError): (
        "The model refused our API key. An admin should check OPENAI_API_KEY, or countersign.yml."
    ),
    openai.NotFoundError: "The model was not found. An admin should check COUNTERSIGN_MODEL, or countersign.yml.",
}


def failure_of(error: Exception) -> ModelFailed:
    """The error in our own words, since a library's text can quote the mail or a key."""
    if isinstance(error, ModelFailed):
        return error
    if words := next((words for kind, words in _OUTAGES.items() if isinstance(error, kind)), None):
        return ModelFailed(words, outage=True)
    if isinstance(error, openai.APIStatusError):
        status = error.status_code
        return ModelFailed(f"The model's server answered with error {status}.", outage=status >= 500)
    return ModelFailed(UNUSABLE)


def tokens_in(response: LLMResult | None) -> tuple[int, int] | None:
    """A call's input and output tokens. Failed calls count too, since an answer that breaks its schema is paid for."""
    generations = [each for batch in response.generations for each in batch] if response else []
    message = getattr(generations[0], "message", None) if generations else None
    body = getattr(message, "response_metadata", {}).get("body")
    used = getattr(message, "usage_metadata", None) or (body.get("usage") if isinstance(body, dict) else None)
    if not isinstance(used, dict):
        return None
    read = used.get("input_tokens") or used.get("prompt_tokens") or 0
    return read, used.get("output_tokens") or used.get("completion_tokens") or 0
