import pytest

from agent.model.client import ModelFailed, chat_model, failure_of
from tests.support.model import ScriptedModel


@pytest.mark.parametrize(("status", "down"), [(400, False), (401, True), (404, True), (429, True), (503, True)])
async def test_only_a_failure_of_the_model_itself_is_an_outage(status, down):
    async with ScriptedModel().running() as server:
        server.usual["text"] = status
        with pytest.raises(Exception, match="scripted") as raised:
            await chat_model("m", None, server.url, 30).ainvoke("Hello")
    assert failure_of(raised.value).outage is down


def test_our_own_reason_for_not_calling_the_model_is_kept():
    assert str(failure_of(ModelFailed("The budget is used up."))) == "The budget is used up."
    assert not any(failure_of(each).outage for each in (ModelFailed("Over budget."), ValueError("quotes the mail")))
