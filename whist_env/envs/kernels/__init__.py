"""Compiled loops behind the environments in which agents hold the other seats."""
