// Ties the table, the map and the chosen scenario together.

function answerTraces(colouring) {
  const placed = scene.scenarios.map((scenario, index) => ({ ...scenario, index })).filter(({ pose }) => pose);
  return [...new Set(placed.map((scenario) => scenario[colouring]))].reverse().flatMap((kind) => {
    const group = placed.filter((scenario) => scenario[colouring] === kind);
    return poseTraces(byId("colouring").dataset[kind] ?? kind, group.map(({ pose }) => pose), colour(kind), {
      hoverinfo: "text", text: group.map(({ id }) => asText(id)), customdata: group.map(({ index }) => ({ index })),
    });
  });
}

function drawTimes(element, seconds, scale, title) {
  const values = Object.values(seconds).map((value) => value * scale);
  const bars = {
    type: "bar", orientation: "h", x: values, y: Object.keys(seconds).map(asText), hoverinfo: "skip",
    text: values.map((value) => value.toFixed(2)), textposition: "outside", cliponaxis: false,
    marker: { color: colour("upright") },
  };
  const height = 56 + 22 * values.length;
  element.style.height = `${height}px`;
  return Plotly.react(element, [bars], {
    height, font: FONT, margin: { l: 100, r: 50, t: 6, b: 44 }, xaxis: { title: { text: title, standoff: 4 } },
    yaxis: { type: "category", autorange: "reversed", automargin: true, ticksuffix: " " },
  }, { ...CONFIG, staticPlot: true });
}

function markRival(number) {
  const poses = articles[chosen]?.querySelector("table");
  if (poses) markRow(poses, poses.querySelector(`[data-rival="${number}"]`));
}

function showArticle(article, scenario, camera) {
  articles.forEach((other) => (other.hidden = other !== article));
  byId("unlisted").hidden = Boolean(article || !scenario.id);
  byId("unlisted").textContent = `Scenario ${scenario.id} is not among the ${articles.length} worst, which are listed.`;
  byId("camera").hidden = !camera;
  if (camera) byId("camera").firstChild.src = camera;
  if (article?.querySelector("table")) listRivals(article.querySelector("table"), scenario);
  markRival(scenario.trueRival);
}

async function choose(index) {
  chosen = index;
  table.mark(index);
  const article = articles[index];
  const [{ overlay, camera }, details] = await Promise.all([article?.dataset.packed, article?.dataset.details].map(unpackData));
  if (chosen !== index) return; // another was chosen meanwhile
  const scenario = { ...scene.scenarios[index], ...details };
  const focus = scenario.pose ?? scenario.truth;
  const around = () => [...rivalTraces(scenario), ringTrace(scenario.pose), ...truthTraces(scenario)];
  showArticle(article, scenario, camera);
  byId("close-up").hidden = !overlay;
  const drawn = [overview.show([...routeTraces(scenario), ...answerTraces(byId("colouring").value), ...around()], { ...whole, focus })];
  if (overlay) {
    const answer = poseTraces("answer", [scenario.pose], colour(scenario.accuracy === "ungraded" ? scenario.verdict : scenario.accuracy));
    drawn.push(closeUp.show([...returnTraces(overlay), ...routeTraces(scenario), ...answer, ...around()], { ...overlay, focus }));
  }
  await Promise.all(drawn);
  table.mark(chosen); // the table's height follows the scenario's
  document.body.dataset.chosen = chosen;
}

function onPick({ index, rival }) {
  if (rival) markRival(rival);
  else choose(index);
}

let chosen = 0;
const scene = await openPage();
const articles = [...document.querySelectorAll("article")];
const table = new Rows(byId("scenarios"), choose);
const overview = new Plan(byId("overview"), { turned: scene.turned, opacity: 1, heights: [260, 460], onPick });
const closeUp = new Plan(byId("close-up"), { turned: scene.turned, opacity: 0.7, heights: [330, 500], onPick });
const whole = { backdrop: scene.backdrop, box: boxAround(scene.backdrop.box, scene.scenarios.flatMap(({ pose }) => (pose ? [pose] : []))) };

if (byId("time")) {
  await drawTimes(byId("phases"), scene.phases, 1, "the whole run, s");
  await drawTimes(byId("stages"), scene.stages, 1000 / Math.max(scene.timed, 1), "the mean scenario, ms");
}
for (const header of byId("scenarios").tHead.rows[0].cells) header.onclick = () => (byId("order").textContent = table.sortBy(header));
byId("colouring").onchange = () => choose(chosen);
byId("camera").onclick = () => byId("camera").classList.toggle("large");
await choose(0);
