// The server draws the page. This fetches it again, swaps in the parts that changed, and says when it cannot.
const REFRESH_MS = 2000;
const TIMEOUT_MS = 5000;

let lastContact = new Date();

function swapIn(html) {
  for (const fresh of new DOMParser().parseFromString(html, "text/html").querySelectorAll("[data-live]")) {
    const shown = document.getElementById(fresh.id);
    if (shown.isEqualNode(fresh)) continue;
    const focused = shown.contains(document.activeElement) && document.activeElement.href;
    shown.replaceWith(fresh);
    [...fresh.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
  }
}

function markStale() {
  Object.assign(document.getElementById("liveness"), { textContent: "Not live", className: "badge bad" });
  document.getElementById("outage").textContent =
    `No contact with the dashboard. This is the fleet as of ${lastContact.toLocaleString()}.`;
}

async function refresh() {
  try {
    // location.href could hold a password, which fetch refuses.
    const address = location.origin + location.pathname + location.search;
    const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) throw new Error(response.statusText);
    swapIn(await response.text());
    lastContact = new Date();
  } catch {
    markStale();
  }
  setTimeout(refresh, REFRESH_MS);
}

document.cookie = `irisedge_tz=${Intl.DateTimeFormat().resolvedOptions().timeZone}; SameSite=Lax; Max-Age=31536000`;
refresh();
