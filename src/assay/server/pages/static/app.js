// Every view is a page of its own. This only brings parts of them in place, and adds keys.
const all = (selector) => [...document.querySelectorAll(selector)];
const drawer = document.getElementById("drawer");

const fetchPage = async (address) => new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");

async function fetchPart(address, id, coming = fetchPage(address)) {
  const page = await coming;
  const part = page.getElementById(id) ?? page.querySelector("[role=alert]");
  if (!part) throw new Error(`${address} has no ${id}`);
  return part;
}

function openDrawer(...content) {
  document.getElementById("drawer-content").replaceChildren(...content);
  drawer.showModal();
}

function showKeys() {
  const help = document.getElementById("keys").content.cloneNode(true);
  for (const each of all("[data-key]")) {
    const name = each.ariaLabel ?? each.firstChild.textContent;
    const term = document.createElement("dt");
    term.append(Object.assign(document.createElement("kbd"), { textContent: each.dataset.key }));
    help.querySelector("dl").append(term, Object.assign(document.createElement("dd"), { textContent: name }));
  }
  openDrawer(help);
}

function moveFocus(by) {
  const rows = all("[data-row]");
  const at = rows.indexOf(document.activeElement);
  const next = at < 0 ? rows.find((row) => row.getBoundingClientRect().top >= 0) : rows[at + by];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "center" });
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || drawer.open) return;
  if (event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "j" || event.key === "k") return moveFocus(event.key === "j" ? 1 : -1);
  const target = all("[data-key]").find((each) => each.dataset.key === event.key);
  // A key that is held down must not label one item after another.
  if (!target || event.repeat) return;
  event.preventDefault();
  if (target.matches("input")) target.select();
  else target.click();
});

document.addEventListener("click", async (event) => {
  if (event.target === drawer || event.target.closest("#drawer a")) return drawer.close();
  if (event.target.closest("[data-help]")) return showKeys();
  const link = event.target.closest("a[data-into], a[data-drawer]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  try {
    const part = await fetchPart(link.href, link.dataset.into ?? "main");
    if (link.dataset.into) document.getElementById(link.dataset.into).replaceWith(part);
    else openDrawer(...part.children);
  } catch {
    location.assign(link.href);
  }
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-instant]")) event.target.form.requestSubmit();
});

// A large run is asked for less often, so that watching it does not slow it.
async function follow(pause) {
  while (document.querySelector("[data-live]")) {
    await new Promise((resume) => setTimeout(resume, pause));
    if (document.hidden || document.activeElement.matches("input, select")) continue;
    const began = performance.now();
    const fresh = await fetchPart(location.href, "main").catch(() => null);
    if (fresh) document.getElementById("main").replaceWith(fresh);
    pause = Math.max(1000, 10 * (performance.now() - began));
  }
}

follow(1000);

// Late parts of one page share its request.
const coming = {};
for (const link of all("a[data-lazy]")) {
  fetchPart(link.href, link.id, (coming[link.href] ??= fetchPage(link.href))).then(
    (part) => link.replaceWith(part.cloneNode(true)),
    () => {}, // it stays a link
  );
}
