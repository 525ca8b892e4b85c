from onward.documents.catalog import locked  # FORWARD

__all__ = ["locked"]
