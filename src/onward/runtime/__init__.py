"""What the verbs and the hooks share."""
