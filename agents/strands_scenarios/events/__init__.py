"""Web pages in, calendar out: wide, parallel work with heavy payloads."""
