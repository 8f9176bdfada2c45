"""Where media files are kept. Settings choose one of these, and the other is never imported."""
