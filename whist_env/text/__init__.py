"""Whist for language models: an observation as a prompt, and a reply as a card."""

from whist_env.text.dialogue import Dialogue
from whist_env.text.prompts import PROMPT_VERSION, card_text, prompt
from whist_env.text.replies import parse_reply

__all__ = ["PROMPT_VERSION", "Dialogue", "card_text", "parse_reply", "prompt"]
