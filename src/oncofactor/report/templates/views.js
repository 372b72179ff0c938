/* The view of one item at a time. The address alone says which: every control only changes the address. */
const VIEWS = new Map();
const addressOf = (kind, name) => `#${encodeURIComponent(kind)}:${encodeURIComponent(name)}`;
const PAGE_TITLE = document.title;
let overviewScroll = 0;

function addViews(root, kind, names, titles) {
  const view = { root, names, titles, position: -1, positions: new Map(names.map((name, position) => [name, position])) };
  const [, search, previous, next, status, print] = root.querySelector(".controls").children;
  const go = (position) => { location.hash = addressOf(kind, names[position]); };
  VIEWS.set(kind, Object.assign(view, { search, previous, next, status }));
  search.onchange = () => {
    const wanted = search.value.trim(), alike = names.filter((name) => name.toLowerCase() === wanted.toLowerCase());
    if (wanted) location.hash = addressOf(kind, alike.length === 1 ? alike[0] : wanted);
  };
  search.oninput = () => {
    const typed = search.value.trim().toLowerCase();
    search.list.replaceChildren(...names.filter((name) => name.toLowerCase().includes(typed)).slice(0, 20).map((name) => new Option(name)));
  };
  previous.onclick = () => go(view.position - 1);
  next.onclick = () => go(view.position + 1);
  print.onclick = () => window.print();
}

/* Calls `show(name, position)` whenever the view that holds `element` turns to an item. */
function onShow(element, show) {
  element.closest(".view").addEventListener("show", ({ detail }) => show(...detail));
}

function followAddress() {
  const decode = (text) => { try { return decodeURIComponent(text); } catch { return text; } };
  const address = decode(location.hash.slice(1)), [kind] = address.split(":", 1), name = address.slice(kind.length + 1);
  const view = address.includes(":") ? VIEWS.get(kind) : undefined, overview = document.getElementById("overview");
  const returning = overview.hidden;
  if (!returning) overviewScroll = scrollY;
  overview.hidden = Boolean(view);
  document.body.classList.toggle("viewing", Boolean(view));
  for (const other of VIEWS.values()) other.root.hidden = other !== view;
  document.title = view ? `${name} · ${PAGE_TITLE}` : PAGE_TITLE;
  if (view) return showView(view, kind, name);
  const section = address !== "overview" && document.getElementById(address);
  if (section) section.scrollIntoView();
  else if (returning) scrollTo(0, overviewScroll);
}

function showView(view, kind, name) {
  const position = (view.position = view.positions.get(name) ?? -1), known = position >= 0;
  const title = view.titles[position] ? `${name}: ${view.titles[position]}` : name;
  view.root.querySelector("h1").textContent = known ? title : `This report has no ${kind} called “${name}”`;
  view.root.querySelector(".content").hidden = !known;
  view.search.value = "";
  view.status.textContent = known ? `${(position + 1).toLocaleString("en")} of ${view.names.length.toLocaleString("en")}` : "";
  view.previous.disabled = position <= 0;
  view.next.disabled = !known || position === view.names.length - 1;
  if (known) view.root.dispatchEvent(new CustomEvent("show", { detail: [name, position] }));
  scrollTo(0, 0);
}

addEventListener("hashchange", followAddress);
addEventListener("click", (event) => { // Inside a notebook's frame, a plain link would load the notebook's own address.
  const address = event.target.closest?.("a")?.getAttribute("href");
  if (!address?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (location.hash === address) followAddress();
  else location.hash = address;
});

function showFacts(root, { table: place, columns, by }) {
  onShow(root, async (name) => {
    const table = await loadTable(place), [row] = groupRows(table, by).get(name) ?? [];
    root.replaceChildren();
    for (const column of row === undefined ? [] : columns) {
      const cell = table.row(row)[column.at];
      if (column.at === by || cell === "") continue;
      const fact = addElement(root, "div", "", { title: column.meaning });
      addElement(fact, "dt", column.title);
      fillCell(addElement(fact, "dd"), cell, column);
    }
  });
}

function showBars(figure, { name, label, columns, colours, ticks, groups, values, weights, basis }) {
  const left = 64, across = 890, width = across / columns.length, bottom = 190;
  const height = bottom + 10 + 5.2 * Math.max(...ticks.map((tick) => tick.length));
  onShow(figure, (item, position) => {
    const bars = values[position];
    const dots = weights && columns.map((_, at) => weights[position].reduce((sum, weight, part) => sum + weight * basis[part][at], 0));
    const most = 1.05 * Math.max(...bars, ...(dots ?? [])) || 1, y = (value) => bottom - (value / most) * 160;
    const power = 10 ** Math.floor(Math.log10(most / 4)), rounded = power * [1, 2, 5, 10].find((factor) => most / (power * factor) <= 5);
    const step = bars.every(Number.isInteger) ? Math.max(rounded, 1) : rounded;
    figure.dataset.name = `${name}_${item}`;
    figure.firstElementChild.replaceChildren();
    const size = { viewBox: `0 0 960 ${height}`, width: 960, height };
    const svg = addShape(figure.firstElementChild, "svg", { ...size, role: "img", "aria-label": name, "font-size": 11, "font-family": "sans-serif" });
    addShape(svg, "text", { transform: `translate(11 ${bottom - 80}) rotate(-90)`, "text-anchor": "middle" }, label);
    for (let tick = 0; tick <= most; tick += step) {
      addShape(svg, "line", { x1: left, x2: left + across, y1: y(tick), y2: y(tick), stroke: "#e3e6ea" });
      addShape(svg, "text", { x: left - 4, y: y(tick) + 4, "text-anchor": "end" }, formatNumber(tick));
    }
    bars.forEach((value, at) => {
      const x = left + at * width, fill = colours[at];
      if (groups && groups[at] !== groups[at - 1]) {
        const after = groups.findIndex((group, other) => other > at && group !== groups[at]);
        const span = ((after < 0 ? groups.length : after) - at) * width;
        addShape(svg, "rect", { x, y: 17, width: span - 1, height: 7, fill });
        const fitting = Math.min(11, (1.7 * span) / groups[at].length);
        addShape(svg, "text", { x: x + span / 2, y: 12, "text-anchor": "middle", "font-weight": 600, "font-size": fitting }, groups[at]);
      }
      const bar = addShape(svg, "rect", { x: x + 1, y: y(value), width: Math.max(width - 2, 1), height: bottom - y(value), fill });
      addShape(bar, "title", {}, `${columns[at]}: ${formatNumber(value)}` + (dots ? `; fitted ${formatNumber(dots[at])}` : ""));
      if (dots) addShape(svg, "circle", { cx: x + width / 2, cy: y(dots[at]), r: 2.2, fill: "#fff", stroke: "#000" });
      const transform = `translate(${x + width / 2 + 3} ${bottom + 4}) rotate(-90)`;
      addShape(svg, "text", { transform, "text-anchor": "end", "font-size": 8, "font-family": "monospace" }, ticks[at]);
    });
  });
}
