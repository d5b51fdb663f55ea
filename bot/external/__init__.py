"""Other teams' LangGraph agents, behind the same approvals."""
