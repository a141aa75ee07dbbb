const hint = document.getElementById("hint");
const frame = document.getElementById("frame");
const quality = document.getElementById("quality");
const STOPPED = { hint: "The preview has stopped", good: false, image: null, quality: {} };

function show(view) {
  if (hint.textContent !== view.hint) hint.textContent = view.hint;
  hint.classList.toggle("good", view.good);
  frame.hidden = !view.image;
  frame.src = view.image ?? "data:,";
  quality.replaceChildren();
  for (const [name, value] of Object.entries(view.quality)) {
    const row = quality.insertRow();
    row.insertCell().textContent = name.replaceAll("_", " ");
    row.insertCell().textContent = typeof value === "number" ? value.toFixed(2) : String(value ?? "-");
  }
}

async function refresh() {
  const view = await fetch("view").then((response) => response.json()).catch(() => STOPPED);
  show(view);
  setTimeout(refresh, view === STOPPED ? 1000 : 60);
}

refresh();
