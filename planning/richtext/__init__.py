"""Rich text is stored as it was sent: HTML, Markdown or plain text."""
