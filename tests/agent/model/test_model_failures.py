import pytest

from agent.model.client import ModelFailed, chat_model, explain, is_outage
from tests.support.model import ScriptedModel


@pytest.mark.parametrize(("status", "down"), [(400, False), (401, True), (404, True), (429, True), (503, True)])
async def test_only_a_failure_of_the_model_itself_is_an_outage(status, down):
    async with ScriptedModel().running() as server:
        server.usual["text"] = status
        with pytest.raises(Exception, match="scripted") as raised:
            await chat_model("m", None, server.url, 30).ainvoke("Hello")
    assert is_outage(explain(raised.value)) is down


def test_our_own_reason_for_not_calling_the_model_is_kept():
    assert explain(ModelFailed("The budget is used up.")) == "The budget is used up."
    assert not is_outage("The budget is used up.") and not is_outage(explain(ValueError("quotes the mail")))
