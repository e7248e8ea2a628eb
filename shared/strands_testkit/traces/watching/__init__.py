"""A run in time order, as lines of text or as a sequence diagram."""
