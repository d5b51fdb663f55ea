import sys

import pytest

from agent.external.importing import CannotLoad
from agent.external.loading import GraphSource

GRAPH = """
from langgraph.graph import START, MessagesState, StateGraph
graph = StateGraph(MessagesState).add_node("step", lambda state: None).add_edge(START, "step")
"""
STRICT = """
from pydantic import BaseModel
class State(BaseModel):
    messages: list
    tenant: str
""" + GRAPH.replace("(MessagesState)", "(State)")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    async def load(files, target, input="messages", output="messages", model=None):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        async with GraphSource("theirs", target, model, (input, output), {"shop": "x"}).opened(thread_id="1") as graph:
            return graph

    yield load
    for name, module in [*sys.modules.items()]:
        if str(tmp_path) in str(vars(module).get("__file__") or vars(module).get("__path__")):
            del sys.modules[name]


@pytest.mark.parametrize(
    ("files", "target"),
    [
        ({"agent.py": GRAPH}, "./agent.py:graph"),
        ({"a.py": GRAPH + "def make(config): return graph.compile()"}, "a.py:make"),
        (
            {"src/shop/__init__.py": "", "src/shop/a.py": GRAPH, "src/shop/b.py": "from .a import graph"},
            "src/shop/b.py:graph",
        ),
        ({"a.py": GRAPH + "def make(checkpointer): return graph.compile(checkpointer)"}, "a.py:make"),
        (
            {"a.py": GRAPH + "async def make(c: 'RunnableConfig'): return c['configurable']['shop'] and graph"},
            "a.py:make",
        ),
        ({"a.py": GRAPH + "import contextlib\n@contextlib.contextmanager\ndef make(): yield graph"}, "a.py:make"),
        ({"desk/a.py": GRAPH, "desk/b.py": "from desk.a import graph"}, "desk/b.py:graph"),
        ({"till/__init__.py": "", "till/a.py": GRAPH}, "till.a:graph"),
    ],
)
async def test_a_graph_loads(project, files, target):
    assert "step" in (await project(files, target)).nodes


@pytest.mark.parametrize(
    ("files", "target", "message"),
    [
        ({}, "./a.py:graph", "There is no file"),
        ({"a.py": GRAPH}, "./a.py:app", "has no app. Did you mean graph?"),
        ({"a.py": "graph = 1"}, "./a.py:graph", "graph is no graph .int.. Name one"),
        ({"a.py": "import os\nos.environ['NO_SUCH']"}, "./a.py:graph", "line 2, raised KeyError: 'NO_SUCH'"),
        ({"a.py": "def ("}, "./a.py:graph", "raised SyntaxError"),
        ({"a.py": "import not_installed"}, "./a.py:graph", "It needs not_installed. Install that"),
        ({"agent/__init__.py": "", "agent/a.py": GRAPH}, "./agent/a.py:graph", "called agent, .* Rename it, or run it"),
        ({"store.py": "", "a.py": "import store\n" + GRAPH}, "./a.py:graph", "called store"),
        ({"inner.py": "from bot.tools import x", "a.py": "import inner"}, "./a.py:graph", "called bot"),
        ({"store.py": "", "inner.py": "import store", "a.py": "import inner"}, "./a.py:graph", "called store"),
        ({"a.py": "from .b import graph"}, "./a.py:graph", "Put an empty __init__.py beside it"),
        ({"a.py": "def make(llm): ..."}, "./a.py:make", "needs an argument, llm. If that is a chat model, set model"),
        ({"a.py": "async def make(): ..."}, "./a.py:make", "make is no graph"),
        ({"a.py": STRICT}, "./a.py:graph", "requires tenant, and a mention gives only messages. Give it a default"),
        ({}, "bot.graph:graph", "called bot"),
    ],
)
async def test_a_graph_that_does_not_load_gets_the_cause_and_a_way_out(project, files, target, message):
    with pytest.raises(CannotLoad, match=message):
        await project(files, target)


async def test_settings_that_do_not_fit_the_graph_are_refused(project):
    with pytest.raises(CannotLoad, match=r"no request\. Set input to the key .* It takes: messages"):
        await project({"a.py": GRAPH + "def make(): return graph"}, "./a.py:graph", input="request")
    with pytest.raises(CannotLoad, match=r"no reply\. Set output to the key of the answer: messages"):
        await project({}, "./a.py:graph", output="reply")
    for name in ("graph", "make"):
        with pytest.raises(CannotLoad, match="Remove model"):
            await project({}, f"./a.py:{name}", model=object())


async def test_an_agent_never_gets_the_module_of_another(project):
    files = {
        f"{team}/{name}": text for team in "ab" for name, text in (("kit.py", GRAPH), ("g.py", "from kit import *"))
    }
    await project(files, "a/g.py:graph")
    with pytest.raises(CannotLoad, match=r"Its module kit has the same name as .*a/kit\.py\. Rename it"):
        await project({}, "b/g.py:graph")
