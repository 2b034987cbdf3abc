// Fetches the page again every five seconds and swaps its live part, keeping the reader's place.
// Whenever it cannot, or must not, it says why and how old the page is.

const INTERVAL = 5000;
const refresh = document.getElementById("refresh");
const stale = document.getElementById("stale");
const stops = () => [...document.querySelectorAll("#live a, #live [tabindex]")];
const tables = () => [...document.querySelectorAll("#live .scroll")];

let shownAt = Date.now();
// Why the latest fetch was not shown.
let obstacle = "";
let isFetching = false;

function swap(fresh) {
  const focused = document.activeElement;
  const place = stops().indexOf(focused);
  const offsets = tables().map((table) => [table.scrollLeft, table.scrollTop]);
  document.getElementById("live").replaceWith(fresh);
  for (const [index, table] of tables().entries()) {
    table.scrollTo(...(offsets[index] ?? [0, 0]));
  }
  if (place >= 0) {
    const now = stops();
    const same = [now[place], ...now].find((stop) => stop && stop.href === focused.href);
    (same ?? now[place])?.focus({ preventScroll: true });
  }
}

function isEdited(field) {
  if (field.options) {
    const given = [...field.options].findIndex((option) => option.defaultSelected);
    return field.selectedIndex !== Math.max(given, 0);
  }
  return field.value !== field.defaultValue;
}

// The forms have counts and choices that change too.
function swapControls(fresh) {
  const old = document.getElementById("controls");
  const isInUse =
    old.contains(document.activeElement) ||
    old.querySelector("details[open]") ||
    [...old.querySelectorAll("input, select")].some(isEdited);
  if (!isInUse && old.innerHTML !== fresh.innerHTML) old.replaceWith(fresh);
}

function showAge() {
  const age = Date.now() - shownAt;
  const seconds = Math.floor(age / 1000);
  const time = seconds < 120 ? `${seconds} seconds` : `${Math.floor(seconds / 60)} minutes`;
  const late = age > 2 * INTERVAL ? "Waiting for the server." : "";
  const why = refresh.checked ? obstacle || late : "Refresh is off.";
  stale.textContent = why && `${why} This page is ${time} old.`;
}

// Gives what kept the page from being swapped, if anything did.
async function fetchPage() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(20000) });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!reply.ok || !page.getElementById("live")) {
    return `The server refuses this page (${reply.status} ${reply.statusText}).`;
  }
  if (!getSelection().isCollapsed) return "Paused while text is selected.";
  swap(page.getElementById("live"));
  swapControls(page.getElementById("controls"));
  shownAt = Date.now();
  return "";
}

async function update() {
  if (!refresh.checked || document.hidden || isFetching) return;
  isFetching = true;
  obstacle = await fetchPage().catch(() => "The server does not answer.");
  isFetching = false;
  showAge();
}

refresh.parentElement.hidden = false;
refresh.addEventListener("change", update);
document.addEventListener("visibilitychange", update);
// After Back, a browser may show the copy that it kept.
addEventListener("pageshow", ({ persisted }) => {
  const wentBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (persisted || wentBack) update();
});
setInterval(update, INTERVAL);
setInterval(showAge, 1000);
