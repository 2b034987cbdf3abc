// Fetches the page again every five seconds and swaps its live part, keeping the reader's place.

const refresh = document.getElementById("refresh");
const stale = document.getElementById("stale");
const stops = () => [...document.querySelectorAll("#live a, #live [tabindex]")];
const tables = () => [...document.querySelectorAll("#live .scroll")];

function swap(fresh) {
  const focused = document.activeElement;
  const place = stops().indexOf(focused);
  const offsets = tables().map((table) => table.scrollLeft);
  document.getElementById("live").replaceWith(fresh);
  for (const [index, table] of tables().entries()) {
    table.scrollLeft = offsets[index] ?? 0;
  }
  if (place >= 0) {
    const now = stops();
    const same = [now[place], ...now].find((stop) => stop && stop.href === focused.href);
    (same ?? now[place])?.focus({ preventScroll: true });
  }
}

async function update() {
  if (refresh.checked && !document.hidden && getSelection().isCollapsed) {
    try {
      const reply = await fetch(location.href, { signal: AbortSignal.timeout(20000) });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      const fresh = page.getElementById("live");
      if (fresh) swap(fresh);
      stale.textContent = fresh ? "" : "The server refuses this page";
    } catch {
      stale.textContent = "The server does not answer";
    }
  }
  setTimeout(update, 5000);
}

refresh.parentElement.hidden = false;
setTimeout(update, 5000);
