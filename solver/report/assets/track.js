// Ties a drive's route, its events and its uncertainty together.

const EVENT_SYMBOLS = { found: "diamond", "found elsewhere": "star", lost: "x" };

function routeTraces() {
  const sweeps = ["no_match", "ambiguous", "confident"].map((status) =>
    markTrace(status, scene.sweeps[status].poses, { size: 5, color: colour(status) }),
  );
  const events = Object.entries(EVENT_SYMBOLS).map(([what, symbol]) => {
    const group = scene.events.map((event, index) => ({ ...event, index })).filter((event) => event.what === what);
    const marker = { symbol, size: 11, color: colour("ink"), line: { width: 1, color: "white" } };
    return markTrace(what, group.map(({ pose }) => pose), marker, {
      hoverinfo: "text+name", text: group.map(({ seconds }) => `${seconds.toFixed(1)} s`), customdata: group.map(({ index }) => index),
    });
  });
  return [...sweeps, ...events];
}

function drawUncertainty(event) {
  const traces = Object.entries(scene.sweeps).flatMap(([name, { seconds: x, sigma_m, sigma_deg }]) => {
    const common = { name, legendgroup: name, x, mode: "markers", marker: { size: 4, color: colour(name) } };
    const unknown = x.filter((_, i) => !sigma_m[i]);
    const tick = { symbol: "line-ns-open", size: 10, color: colour(name) };
    return [
      { ...common, y: sigma_m, hovertemplate: "%{x:.1f} s: %{y:.3r} m" },
      { ...common, y: sigma_deg, yaxis: "y2", showlegend: false, hovertemplate: "%{x:.1f} s: %{y:.3r}°" },
      { ...common, x: unknown, y: unknown.map(() => 0), yaxis: "y3", marker: tick, showlegend: false, hoverinfo: "x+name" },
    ];
  });
  const sigma = (text, domain) => ({ ...AXIS, title: { text, standoff: 4 }, domain, type: "log", dtick: "D2", tickformat: "~g", fixedrange: true });
  const line = { color: colour("ink"), width: 1, dash: "dot" };
  return Plotly.react(byId("uncertainty"), traces, {
    font: FONT, margin: MARGIN, legend: LEGEND, showlegend: true, hovermode: "closest", uirevision: "kept",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: { ...AXIS, title: { text: "time, s", standoff: 4 }, anchor: "y3" },
    yaxis: sigma("position, m", [0.55, 1]), yaxis2: sigma("rotation, °", [0.05, 0.5]),
    yaxis3: { domain: [0, 0.04], visible: false, fixedrange: true },
    shapes: event ? [{ type: "line", x0: event.seconds, x1: event.seconds, yref: "paper", y0: 0, y1: 1, line }] : [],
  }, CONFIG);
}

async function choose(index) {
  const event = scene.events[index];
  table.mark(index);
  await overview.show([...routeTraces(), ringTrace(event?.pose)], { ...whole, focus: event?.pose });
  await drawUncertainty(event);
  document.body.dataset.chosen = index;
}

const scene = await openPage();
const table = new Rows(byId("events"), choose);
const overview = new Plan(byId("overview"), { turned: scene.turned, opacity: 1, heights: [260, 520], onPick: choose });
const whole = { backdrop: scene.backdrop, box: boxAround(scene.backdrop.box, scene.sweeps.confident.poses) };
await choose(0);
