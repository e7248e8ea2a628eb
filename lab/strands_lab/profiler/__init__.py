"""Where the cost of recorded runs goes, and which changes to the app would lower it."""
