// The plots. A pose is [x, y, heading in degrees] and a box is [left, bottom, right, top], in metres.

const CONFIG = { responsive: true, displayModeBar: false, doubleClick: "reset" };
const FONT = { family: "system-ui, sans-serif", size: 12 };
const MARGIN = { l: 56, r: 8, t: 30, b: 40 };
const STRETCH_ASPECT = 40; // drawn to scale, a longer and thinner map would be only a line

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads tags in labels, so users' text is escaped first.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function markTrace(name, poses, marker, more = {}) {
  const [x, y] = [0, 1].map((axis) => poses.map((pose) => pose[axis]));
  return { name, legendgroup: name, mode: "markers", hoverinfo: "skip", x, y, marker, ...more };
}

// A dot where each pose stands, and a pointer ahead of it. Plotly moves a marker backwards, hence the half turn.
function poseTraces(name, poses, color, more = {}) {
  const pointer = { symbol: "triangle-down", size: 9, standoff: 7, color, angle: poses.map((pose) => -90 - pose[2]) };
  const dot = { size: 10, color, line: { width: 1, color: "white" } };
  return [markTrace(name, poses, pointer, { showlegend: false }), markTrace(name, poses, dot, more)];
}

function rivalTraces({ poses }) {
  const rivals = poses.slice(1);
  const numbers = { mode: "markers+text", text: rivals.map((_, i) => `${i + 1}`), textposition: "top right" };
  return poseTraces("rival", rivals, colour("rival"), { ...numbers, textfont: { color: colour("rival") } });
}

function truthTrace({ truth }) {
  return markTrace("truth", truth ? [truth] : [], { symbol: "x-thin", size: 7, line: { width: 1.5, color: colour("ink") } });
}

function ringTrace({ poses }) {
  const ring = { symbol: "circle-open", size: 32, color: colour("ink"), line: { width: 1.5 } };
  return markTrace("chosen", poses.slice(0, 1), ring, { showlegend: false });
}

function boxAround(box, poses) {
  const around = poses.reduce(
    ([left, bottom, right, top], [x, y]) => [Math.min(left, x), Math.min(bottom, y), Math.max(right, x), Math.max(top, y)],
    box,
  );
  return around.map((edge, i) => edge + 0.02 * (edge - around[(i + 2) % 4]));
}

function drawFromAbove(element, traces, { backdrop, box, turned, opacity, heights }) {
  const [left, bottom, right, top] = box;
  const fitted = ((element.clientWidth - MARGIN.l - MARGIN.r) * (top - bottom)) / (right - left) + MARGIN.t + MARGIN.b;
  const height = Math.min(Math.max(fitted, heights[0]), heights[1]);
  const stretched = right - left > STRETCH_ASPECT * (top - bottom);
  const axis = (title, range) => ({
    title: { text: title, standoff: 4 }, range, zeroline: false, showgrid: false, showline: true, ticks: "outside",
    linecolor: "#b8c0cc", tickcolor: "#b8c0cc", exponentformat: "none", automargin: true,
  });
  const image = ({ source, box: [x0, y0, x1, y1] }) => ({
    source, opacity, xref: "x", yref: "y", x: x0, y: y1, sizex: x1 - x0, sizey: y1 - y0, sizing: "stretch", layer: "below",
  });
  element.style.height = `${height}px`;
  return Plotly.react(element, traces, {
    height, font: FONT, margin: MARGIN, hovermode: "closest", showlegend: true, uirevision: box.join(),
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemsizing: "constant" },
    xaxis: axis(turned ? "m (the view is turned from the map's axes)" : "x, m", [left, right]),
    yaxis: {
      ...axis(`${turned ? "m" : "y, m"}${stretched ? ", stretched" : ""}`, [bottom, top]),
      scaleanchor: stretched ? false : "x",
    },
    images: backdrop ? [image(backdrop)] : [],
  }, CONFIG);
}

function drawOverview(element, scene, colouring, chosen) {
  const placed = scene.scenarios.map((scenario, index) => ({ ...scenario, index })).filter(({ poses }) => poses.length);
  const traces = [...new Set(placed.map((scenario) => scenario[colouring]))].reverse().flatMap((kind) => {
    const group = placed.filter((scenario) => scenario[colouring] === kind);
    return poseTraces(element.dataset[kind] ?? kind, group.map(({ poses }) => poses[0]), colour(kind), {
      hoverinfo: "text", text: group.map(({ id }) => asText(id)), customdata: group.map(({ index }) => index),
    });
  });
  if (chosen) traces.push(...rivalTraces(chosen), ringTrace(chosen), truthTrace(chosen));
  const box = boxAround(scene.backdrop.box, placed.map(({ poses }) => poses[0]));
  return drawFromAbove(element, traces, { ...scene, box, opacity: 1, heights: [220, 460] });
}

function drawCloseUp(element, scene, chosen, { origin, box, backdrop, returns_cm }) {
  const returns = (kind, name, size) => {
    const [x, y] = returns_cm[kind].map((values, axis) => values.map((cm) => origin[axis] + cm / 100));
    return { name, x, y, mode: "markers", hoverinfo: "skip", marker: { size, color: colour(kind) } };
  };
  const traces = [
    returns("level", "fits floor or ceiling", 2.5),
    returns("upright", "fits", 3),
    returns("misfit", "doesn't fit", 4.5),
    ...rivalTraces(chosen),
    ...poseTraces("answer", chosen.poses.slice(0, 1), colour(chosen.status)),
    ringTrace(chosen),
    truthTrace(chosen),
  ];
  return drawFromAbove(element, traces, { backdrop, box, turned: scene.turned, opacity: 0.7, heights: [330, 500] });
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
