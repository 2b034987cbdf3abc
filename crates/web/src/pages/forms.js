// What the forms need: to match the page after Back, to confirm an action, and to copy lines.

// A browser keeps what was typed into a form, but the page shows what its address says.
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form:not([method=post])")) form.reset();
});

// An empty filter stays out of the address.
document.addEventListener("formdata", ({ target, formData }) => {
  for (const [name, value] of target.method === "get" ? [...formData] : []) {
    if (value === "") formData.delete(name);
  }
});

const confirmation = document.getElementById("confirm");
confirmation?.addEventListener("submit", () => {
  confirmation.elements.proof.value = location.hash.slice(1);
});
confirmation?.querySelector("button").removeAttribute("disabled");

// The clipboard's own API is only for pages that come over HTTPS.
const copy = document.getElementById("copy");
copy?.removeAttribute("hidden");
copy?.addEventListener("click", () => {
  getSelection().selectAllChildren(document.getElementById("lines"));
  if (document.execCommand("copy")) copy.textContent = "Copied";
});
