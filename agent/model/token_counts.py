"""How many tokens a model call used, as its server counted them."""

from langchain_core.outputs import LLMResult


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
