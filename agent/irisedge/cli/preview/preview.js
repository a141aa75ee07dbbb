const POLL_MS = 60;
const RETRY_MS = 500;
const TIMEOUT_MS = 2000; // a suspended command or a stalled tunnel never answers, and never fails either
const NO_CONTACT = { tone: "bad", text: "No contact: the preview has stopped, or the link has stalled", label: "Not live" };

const element = (id) => document.getElementById(id);

function setAttributes(id, attributes) {
  element(id).toggleAttribute("hidden", !attributes);
  for (const [name, value] of Object.entries(attributes ?? {})) element(id).setAttribute(name, value);
}

function showFocus(focus) {
  const across = (share) => ({ x1: `${100 * share}%`, x2: `${100 * share}%` });
  element("sharpness").textContent = focus
    ? `${focus.of} ${focus.now.toFixed(2)}, peak ${focus.peak.toFixed(2)}`
    : "Focus";
  setAttributes("now", focus && { width: `${100 * focus.now}%` });
  setAttributes("peak", focus && across(focus.peak));
  setAttributes("limit", focus?.limit ? across(focus.limit) : null);
}

function showMeasures(measures) {
  element("measures").replaceChildren();
  for (const { name, value, limit, passes } of measures) {
    const row = element("measures").insertRow();
    row.classList.toggle("bad", !passes);
    row.insertCell().textContent = name;
    for (const textContent of [value, limit]) Object.assign(row.insertCell(), { textContent, className: "number" });
  }
}

function show(view) {
  if (element("hint").textContent !== view.text) element("hint").textContent = view.text;
  element("hint").className = view.tone;
  element("label").textContent = view.label;
  element("label").className = `badge ${view.label === "Live" ? "good" : view.picture ? "warn" : "bad"}`;
  setAttributes("picture", view.picture && { src: view.picture });
  setAttributes("outlines", view.size && { viewBox: `-0.5 -0.5 ${view.size.join(" ")}` });
  setAttributes("region", view.region);
  setAttributes("guide", view.guide);
  showFocus(view.focus);
  showMeasures(view.measures ?? []);
}

async function refresh() {
  const view = await fetch("view", { signal: AbortSignal.timeout(TIMEOUT_MS) })
    .then((response) => response.json())
    .catch(() => NO_CONTACT);
  show(view);
  setTimeout(refresh, view === NO_CONTACT ? RETRY_MS : POLL_MS);
}

element("reset").onclick = () => fetch("peak", { method: "DELETE" });
refresh();
