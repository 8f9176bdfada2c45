// Typed text outlives a wrong turn: leaving asks first, and an editor's draft comes back.
import { hasChanged, toast } from "./live.js";

const PREFIX = "draft ";
const form = document.querySelector("form[data-draft]");
const key = PREFIX + location.pathname + location.search;
let submitted = null;

// This page is neither the sign-in page nor an error, so what was sent has arrived.
for (const name of Object.keys(sessionStorage).filter((each) => each.startsWith(PREFIX))) {
  if (JSON.parse(sessionStorage.getItem(name)).isSent) sessionStorage.removeItem(name);
}

// With its hidden fields, so that the draft is still known to rest on the older text.
function keep(isSent) {
  const fields = [...form.elements].filter((each) => each.name && each.type !== "checkbox");
  const values = Object.fromEntries(fields.map((each) => [each.name, each.value]));
  delete values.csrfmiddlewaretoken;
  sessionStorage.setItem(key, JSON.stringify({ values, isSent }));
}

if (form) {
  const draft = JSON.parse(sessionStorage.getItem(key));

  if (draft) {
    for (const [name, value] of Object.entries(draft.values)) form.elements[name].value = value;
    form.querySelector("textarea").dispatchEvent(new Event("input"));
    toast("Your unsaved draft is back. Cancel discards it.", "success");
  } else if (form.querySelector(".error, .errorlist")) {
    keep(false);
  }

  form.addEventListener("input", () => keep(false));
  form.addEventListener("submit", () => keep(true));
  form.querySelector("[data-cancel]").addEventListener("click", () => {
    sessionStorage.removeItem(key);
    submitted = form;
  });
}

document.addEventListener("submit", (event) => {
  if (!event.defaultPrevented) submitted = event.target;
});

addEventListener("beforeunload", (event) => {
  const fields = document.querySelectorAll("form[method=post] :is(textarea, input:not([type]))");
  if ([...fields].some((field) => field.form !== submitted && hasChanged(field))) {
    event.preventDefault();
  }
});
