"""Reading and writing deals and their play as PBN (Portable Bridge Notation)."""

from whist_env.pbn.board import Board
from whist_env.pbn.files import MAX_BYTES, PbnError, PbnWarning, parse_pbn, pbn_text, read_pbn, write_pbn

__all__ = ["MAX_BYTES", "Board", "PbnError", "PbnWarning", "parse_pbn", "pbn_text", "read_pbn", "write_pbn"]
