// One scenario in the plots and in its table. A rival is [number, probability, pose, [x, y, z, yaw] in the map].

const NUMBERED_RIVALS = 20; // the numbers of more would hide them

const asShare = (share) => (share && share < 0.001 ? share.toExponential(1) : share.toFixed(3));
const rivalName = (number, trueRival) => `rival ${number}${number === trueRival ? ", at the truth" : ""}`;

// They are a little smaller than answers, so that Plotly's hover prefers a rival to an answer under the same pointer.
function rivalTraces({ rivals = [], trueRival, verdict }) {
  const share = verdict === "submitted" ? "weight" : "probability";
  const isNumbered = (number) => rivals.length <= NUMBERED_RIVALS || number === trueRival;
  return poseTraces("rival", rivals.map((rival) => rival[2]), colour("rival"), {
    mode: "markers+text", text: rivals.map(([number]) => (isNumbered(number) ? `${number}` : "")),
    textposition: "top right", textfont: { color: colour("rival") },
    hoverinfo: "text", hovertext: rivals.map(([number, p]) => `${rivalName(number, trueRival)}: ${share} ${asShare(p)}`),
    customdata: rivals.map(([number]) => ({ rival: number })),
  }, 9);
}

function truthTraces({ truth }) {
  const [poses, line] = [truth ? [truth] : [], { width: 1.5, color: colour("ink") }];
  const pointer = pointerTrace("truth", poses, line.color, { symbol: "triangle-down-open", standoff: 12 });
  return [pointer, markTrace("truth", poses, { symbol: "x-thin", size: 7, line })];
}

function routeTraces({ route }) {
  if (!route) return [];
  const color = colour("route");
  return [
    markTrace("steps not used", route.unused, {}, { mode: "lines", line: { color, width: 1.5, dash: "dot" } }),
    markTrace("steps used", route.used.length > 1 ? route.used : [], {}, { mode: "lines", line: { color, width: 3 } }),
    markTrace(`stopped at step ${route.stop}`, route.used.slice(-1), { symbol: "square", size: 9, color }),
  ];
}

function returnTraces({ origin, returns_cm }) {
  const kinds = [["level", "level, fits", 2.5], ["upright", "upright, fits", 3], ["misfit", "doesn't fit", 4.5]];
  return kinds.map(([kind, name, size]) => {
    const [x, y] = returns_cm[kind].map((values, axis) => values.map((cm) => origin[axis] + cm / 100));
    return { name, x, y, mode: "markers", hoverinfo: "skip", marker: { size, color: colour(kind) } };
  });
}

function listRivals(table, { rivals, trueRival }) {
  table.tBodies[0].replaceChildren();
  for (const [number, share, , coordinates] of rivals) {
    const row = table.tBodies[0].insertRow();
    row.dataset.rival = number;
    row.classList.toggle("true", number === trueRival);
    const texts = [rivalName(number, trueRival), asShare(share), ...coordinates.map((value, i) => value.toFixed(i < 3 ? 3 : 1))];
    for (const text of texts) row.insertCell().textContent = text;
  }
}
