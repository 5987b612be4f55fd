"""Compiled loops behind the OpenSpiel bots."""
