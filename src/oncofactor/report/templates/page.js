/* What every part of a page uses: making elements, writing numbers, and saving files and figures. */
const whenReady = [];

function startPage() {
  whenReady.forEach((start) => start());
  followAddress();
}

function addElement(parent, tag, textContent = "", properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent }, properties));
}

function addShape(parent, tag, attributes, textContent = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return Object.assign(element, { textContent });
}

/* Three significant digits, or whole thousands. */
function formatNumber(value) {
  const size = Math.abs(value);
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "" : value > 0 ? "∞" : "-∞";
  if (size >= 999.5 && size < 1e12) return Math.round(value).toLocaleString("en");
  const rounded = Number(value.toPrecision(3));
  return size && (size < 1e-4 || size >= 1e12) ? rounded.toExponential() : String(rounded);
}

function saveFile(name, blob) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(blob) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/* A button with data-save="svg" or "png" saves the image or SVG element of the <figure data-name> that it is in. */
async function saveFigure(figure, kind) {
  const shown = figure.querySelector("img, svg"), name = `${figure.dataset.name}.${kind}`;
  const content = shown.src
    ? Uint8Array.from(atob(shown.src.split(",")[1]), (letter) => letter.charCodeAt(0))
    : new XMLSerializer().serializeToString(shown);
  const svg = new Blob([content], { type: "image/svg+xml" });
  if (kind === "svg") return saveFile(name, svg);
  const image = Object.assign(new Image(), { src: shown.src ?? "data:image/svg+xml," + encodeURIComponent(content) });
  await image.decode();
  const { width, height } = shown.getBoundingClientRect();
  const canvas = Object.assign(document.createElement("canvas"), { width: 3 * width, height: 3 * height });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((png) => saveFile(name, png));
}

addEventListener("click", ({ target }) => target.dataset?.save && saveFigure(target.closest("figure"), target.dataset.save));
