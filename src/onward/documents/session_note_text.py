from onward.documents.session_notes import compose, draft_body, file_name, mention  # FORWARD

__all__ = ["compose", "draft_body", "file_name", "mention"]
