"""A server for the AG-UI protocol, for web front ends. Each AG-UI thread is a conversation.

It needs the `ag-ui` extra.

    app.py        receives a run, and passes it to the conversation
    requests.py   finds the message or the answers in a run's input
    events.py     converts the conversation's events to AG-UI's
"""

from .app import app_around

__all__ = ["app_around"]
