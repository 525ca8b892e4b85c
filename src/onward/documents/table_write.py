from onward.documents.table import EMPTY_SECTION, remove_rows  # FORWARD

__all__ = ["EMPTY_SECTION", "remove_rows"]
