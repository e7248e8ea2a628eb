"""AG-UI, for a front end. A thread is a conversation. Extra: `ag-ui`.

app.py        takes a run, and gives it to the conversation
requests.py   finds the message or the answers in a run's input
events.py     puts the conversation's events in AG-UI's terms
"""

from .app import app_around

__all__ = ["app_around"]
