from tests.support.browser import heading, press

SEND_FILE = """([type, name, content]) => {
  const files = new DataTransfer();
  files.items.add(new File([Uint8Array.fromBase64(content)], name));
  const options = { bubbles: true, cancelable: true, dataTransfer: files, clipboardData: files };
  document.body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


def preview_import(page, content, expected_heading="Preview of tasks.csv"):
    page.goto("/projects/mission-control/import")
    file = {"name": "tasks.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("File of tasks").set_input_files(file)
    press(page, "Preview")
    heading(page, expected_heading)
