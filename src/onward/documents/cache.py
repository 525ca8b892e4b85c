from onward.documents.read import Documents, read_documents  # FORWARD

__all__ = ["Documents", "read_documents"]
