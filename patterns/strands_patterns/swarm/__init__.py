"""Peers choose their successor."""
