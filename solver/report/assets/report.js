// Unpacks the page's data, and ties the table, the map and the chosen scenario together.

const WIDE_ASPECT = 3; // a map this much wider than deep gets the whole width of the page

const byId = (id) => document.getElementById(id);
const rows = [...byId("scenarios").tBodies[0].rows];
const articles = [...document.querySelectorAll("article")];

function unpack(element) {
  const bytes = Uint8Array.from(atob(element.dataset.packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function loadPlotly() {
  const script = document.createElement("script");
  script.nonce = document.querySelector("script").nonce;
  script.textContent = await unpack(byId("plotly"));
  document.head.append(script);
}

function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const number = (cell) => (cell.dataset.value === "" ? Number.MAX_VALUE : Number(cell.dataset.value));
  const compare = (a, b) =>
    "value" in a.dataset ? number(a) - number(b) : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  const column = header.cellIndex;
  byId("scenarios").tBodies[0].append(...[...rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
}

async function choose(index) {
  chosen = index;
  const [scenario, article] = [scene.scenarios[index], articles[index]];
  const { overlay, camera } = article?.dataset.packed ? JSON.parse(await unpack(article)) : {};
  if (chosen !== index) return; // another was chosen meanwhile
  rows.forEach((row, i) => row.classList.toggle("chosen", i === index));
  articles.forEach((other) => (other.hidden = other !== article));
  byId("unlisted").hidden = Boolean(article || !scenario);
  byId("unlisted").textContent = `Scenario ${scenario?.id} is not among the ${articles.length} worst, which are listed.`;
  byId("camera").hidden = !camera;
  if (camera) byId("camera").src = camera;
  byId("close-up").hidden = !overlay;
  if (overlay) await drawCloseUp(byId("close-up"), scene, scenario, overlay);
  await drawOverview(byId("overview"), scene, byId("colouring").value, scenario);
  document.body.dataset.chosen = index;
}

let chosen = 0;
const scene = JSON.parse(await unpack(byId("scene")));
const [left, bottom, right, top] = scene.backdrop.box;
document.querySelector("main").classList.toggle("wide", right - left > WIDE_ASPECT * (top - bottom));
await loadPlotly();
if (byId("time")) {
  await drawTimes(byId("phases"), scene.phases, 1, "the whole run, s");
  await drawTimes(byId("stages"), scene.stages, 1000 / Math.max(scene.timed, 1), "the mean scan, ms");
}

for (const header of byId("scenarios").tHead.rows[0].cells) header.onclick = () => sortBy(header);
rows.forEach((row, index) => {
  row.onclick = () => choose(index);
  row.onkeydown = (event) => event.key === "Enter" ? choose(index) : undefined;
});
byId("colouring").onchange = () => choose(chosen);
byId("camera").onclick = () => byId("camera").classList.toggle("large");
await choose(0);
byId("overview").on("plotly_click", ({ points }) => choose(points[0].customdata));
