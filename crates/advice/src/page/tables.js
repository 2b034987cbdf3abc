// Searches a report's queues and users, and sorts any of its tables by a heading.

// A field with `data-finds="queue"` hides whatever has a `data-queue` that lacks what was typed.
for (const field of document.querySelectorAll("[data-finds]")) {
  const kind = field.dataset.finds;
  field.addEventListener("input", () => {
    const wanted = field.value.trim().toLowerCase();
    for (const element of document.querySelectorAll(`[data-${kind}]`)) {
      element.hidden = !element.dataset[kind].toLowerCase().includes(wanted);
    }
    for (const folded of document.querySelectorAll(`details:has([data-${kind}])`)) {
      folded.open = wanted !== "";
    }
  });
}

const names = new Intl.Collator("en", { numeric: true });

// Figures sort by their `data-value`, the largest first, and names from A on. A second click reverses.
function sortBy(heading) {
  const isFigure = heading.classList.contains("figure");
  const descends = heading.ariaSort ? heading.ariaSort === "ascending" : isFigure;
  const cell = (row) => row.cells[heading.cellIndex];
  const value = (row) => Number(cell(row).dataset.value ?? -Number.MAX_VALUE);
  const compare = (a, b) =>
    isFigure ? value(a) - value(b) : names.compare(cell(a).textContent, cell(b).textContent);
  const body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort((a, b) => (descends ? compare(b, a) : compare(a, b))));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = descends ? "descending" : "ascending";
}

for (const heading of document.querySelectorAll("thead th")) {
  const rows = heading.closest("table").tBodies[0].rows;
  if (rows.length > 1 && !rows[0].cells[heading.cellIndex].classList.contains("track")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading));
    heading.append(button);
  }
}
