// Hides the rows and charts of the queues whose path lacks what was typed.
document.getElementById("filter")?.addEventListener("input", (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  for (const element of document.querySelectorAll("[data-queue]")) {
    element.hidden = !element.dataset.queue.toLowerCase().includes(wanted);
  }
  for (const folded of document.querySelectorAll("details:has([data-queue])")) {
    folded.open = wanted !== "";
  }
});
