from typing import IO

from django.core.files.storage import FileSystemStorage


class FolderStorage(FileSystemStorage):
    def open_span(self, name: str, span: range) -> IO[bytes]:
        file = self.open(name, "rb")
        file.seek(span.start)
        return file
